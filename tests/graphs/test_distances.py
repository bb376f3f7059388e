import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path

from fcverse.methods.graphs.distances import shortest_paths
from plain.graph_metrics import random_graph


def assert_like_scipy(lengths):
    given_lengths = np.where(lengths > 0, lengths, np.inf)
    before = given_lengths.copy()
    found = shortest_paths(given_lengths)
    np.testing.assert_allclose(found, shortest_path(lengths), rtol=1e-13)
    np.testing.assert_array_equal(found, found.T)
    np.testing.assert_array_equal(given_lengths, before)


@pytest.mark.parametrize("density", [0, 0.03, 0.1, 0.5, 1])
def test_sizes_around_every_block_run_and_word_boundary(density):
    for n in [*range(1, 38), 63, 64, 65, 127, 128, 129, 200]:
        assert_like_scipy(random_graph(n, density, seed=n))


@given(st.integers(2, 90), st.floats(0, 1), st.integers(0, 999))
def test_lengths_over_many_orders_of_magnitude(n, density, seed):
    assert_like_scipy(random_graph(n, density**2, seed) ** 5)


def test_a_tree():
    tree = minimum_spanning_tree(random_graph(150, 1, seed=0)).toarray()
    assert_like_scipy(tree + tree.T)


def test_a_chain_adds_up_whatever_its_diagonal_and_memory_order():
    lengths = np.array([[9, 1, np.inf], [1, 0, 2], [np.inf, 2, np.inf]], order="F")
    assert shortest_paths(lengths).tolist() == [[0, 1, 3], [1, 0, 2], [3, 2, 0]]


def test_a_processor_without_wide_vectors_gives_the_same_bits(tmp_path):
    lengths = random_graph(75, 0.1, seed=0)
    lengths[lengths == 0] = np.inf
    np.save(tmp_path / "lengths.npy", lengths)
    script = (
        "import numpy as np; from fcverse.methods.graphs.distances import LANES, shortest_paths; assert LANES == 8;"
        "np.save('found.npy', shortest_paths(np.load('lengths.npy')))"
    )
    generic = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=generic, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "found.npy"), shortest_paths(lengths))
