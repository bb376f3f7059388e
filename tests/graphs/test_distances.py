import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path

from fcverse import measure_graph
from fcverse.core.triangle import square
from fcverse.methods.graphs.adjacency import adjacency
from fcverse.methods.graphs.distances import shortest_paths
from fcverse.methods.graphs.hops import rings
from plain.graph_metrics import random_graph


def assert_like_scipy(lengths):
    edges = adjacency(np.array([lengths[::-1, ::-1], lengths]))
    found = square(shortest_paths(edges).pairs(1), len(lengths))
    np.testing.assert_allclose(found, shortest_path(lengths), rtol=1e-13)
    hops = shortest_path(lengths, unweighted=True)
    expected = [(hops == distance).sum(axis=1) for distance in range(int(hops[hops < np.inf].max()) + 1)]
    np.testing.assert_array_equal(rings(edges)[1], expected)


@pytest.mark.parametrize("density", [0, 0.03, 0.1, 0.5, 1])
def test_sizes_around_every_block_run_and_word_boundary(density):
    for n in [*range(2, 38), 63, 64, 65, 127, 128, 129, 260]:
        assert_like_scipy(random_graph(n, density, seed=n))


@given(st.integers(2, 90), st.floats(0, 1), st.integers(0, 999))
def test_lengths_over_many_orders_of_magnitude(n, density, seed):
    assert_like_scipy(random_graph(n, density**2, seed) ** 5)


def test_a_tree():
    tree = minimum_spanning_tree(random_graph(150, 1, seed=0)).toarray()
    assert_like_scipy(tree + tree.T)


def test_a_chain_adds_up_whatever_its_diagonal_and_memory_order():
    lengths = np.array([[9, 1, 0], [1, 0, 2], [0, 2, np.inf]], order="F")
    assert shortest_paths(adjacency(lengths)).pairs(0).tolist() == [1, 3, 2]


def test_a_processor_without_wide_vectors_gives_the_same(tmp_path):
    np.save(tmp_path / "weights.npy", weights := random_graph(75, 0.1, seed=0))
    script = (
        "import numpy as np, fcverse; from fcverse.core.lanes import LANES; assert LANES == 8;"
        "np.savez('found.npz', **fcverse.measure_graph(np.load('weights.npy'), ['diameter', 'nodal_betweenness']))"
    )
    generic = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=generic, check=True)
    np.testing.assert_equal(
        dict(np.load(tmp_path / "found.npz")), measure_graph(weights, ["diameter", "nodal_betweenness"])
    )
