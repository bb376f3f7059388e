import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import jensenshannon

from fcverse.methods.graphs import portrait
from fcverse.methods.graphs.adjacency import adjacency
from fcverse.methods.graphs.portrait import divergence, divergences, portraits
from plain.graph_metrics import inverse, random_graph

STACK = np.array([random_graph(35, density, seed) for seed, density in enumerate((0.03, 0.08, 0.1, 0.4, 1, 0))])


def between(first, second, binary):
    return divergence(*(portraits(adjacency(one), binary)[0] for one in (first, second)))


def plain_divergence(first, second, binary):
    distances = [np.triu(shortest_path(inverse(one), unweighted=binary)) for one in (first, second)]
    distinct = np.unique(np.array(distances)[np.isfinite(distances)])
    # A percentile that falls on a distance must not be rounded to just above it.
    edges = np.arange(36) - 0.5 if binary else np.percentile(distinct, np.arange(101)) * np.r_[[1 - 1e-13] * 100, 1]
    masses = []
    for upper in distances:
        counts = np.array([np.histogram(row[np.isfinite(row)], edges)[0] for row in upper + upper.T])
        masses.append(np.ravel([np.bincount(level, minlength=36) * np.arange(36) for level in counts.T]))
    return jensenshannon(*masses, base=2) ** 2


def test_a_path_against_a_star():
    path, star = nx.to_numpy_array(nx.path_graph(5)), nx.to_numpy_array(nx.star_graph(4))
    assert between(path, star, binary=True) == pytest.approx(0.689804, abs=1e-6)


@pytest.mark.parametrize("held_bytes", [1, 12_000, 2**29])
@pytest.mark.parametrize("binary", [True, False])
def test_all_pairs_follow_the_definition_however_few_portraits_are_held(binary, held_bytes, monkeypatch):
    monkeypatch.setattr(portrait, "HELD_BYTES", held_bytes)
    expected = [
        [plain_divergence(a, b, binary) if a is not b else 0 for a in stack] for stack in [[*STACK]] for b in stack
    ]
    np.testing.assert_allclose(divergences(portraits(adjacency(STACK), binary)), expected, atol=1e-12)


def test_node_order_does_not_count_and_scale_does_if_weighted():
    graph = STACK[2]
    assert between(graph, graph[::-1, ::-1], binary=False) < 0.002
    assert between(graph, graph[::-1, ::-1], binary=True) == between(graph, graph * 1.1, binary=True) == 0
    assert between(graph, graph * 1.1, binary=False) > 0.1
