import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fcverse import measure_graph
from fcverse.methods.graphs.adjacency import adjacency
from fcverse.methods.graphs.louvain import Modularity
from plain.graph_metrics import random_graph, signed_q


def signed_graph(n, seed):
    upper = np.triu(np.random.default_rng(seed).normal(size=(n, n)), 1)
    return upper + upper.T


@pytest.mark.parametrize("gamma", [0.6, 1, 1.7])
@pytest.mark.parametrize("density", [0.03, 0.15, 0.6])
def test_q_is_networkx_s_for_the_partition_and_as_high_as_its_louvain(density, gamma):
    ours, theirs = [], []
    for seed in range(20):
        weights = random_graph(60, density, seed)
        graph = nx.from_numpy_array(weights)
        found = Modularity(adjacency(weights)).louvain(gamma, seed)
        groups = [np.flatnonzero(found.labels == label) for label in range(found.count)]
        assert found.q == pytest.approx(nx.community.modularity(graph, groups, resolution=gamma), abs=1e-12)
        peer = nx.community.louvain_communities(graph, resolution=gamma, seed=seed)
        ours.append(found.q)
        theirs.append(nx.community.modularity(graph, peer, resolution=gamma))
    assert np.mean(ours) > np.mean(theirs) - 3 * np.std(np.subtract(ours, theirs)) / len(ours) ** 0.5 - 1e-12


def test_the_karate_club_reaches_its_known_optimum():
    weights = nx.to_numpy_array(nx.karate_club_graph(), weight=None)
    modularity = Modularity(adjacency(weights))
    scores = [modularity.louvain(seed=seed).q for seed in range(30)]
    assert min(scores) < max(scores) == pytest.approx(0.4197896, abs=1e-7)
    assert measure_graph(weights, "modularity") == {"modularity": scores[0]}


@given(st.integers(6, 40), st.floats(0.3, 3), st.integers(0, 999))
def test_signed_q_follows_the_formula_and_no_merge_raises_it(n, gamma, seed):
    weights = signed_graph(n, seed)
    found = Modularity(adjacency(weights)).louvain(gamma, seed)
    assert found.q == pytest.approx(signed_q(weights, found.labels, gamma), abs=1e-12)
    for a, b in zip(*np.triu_indices(found.count, 1), strict=True):
        assert signed_q(weights, np.where(found.labels == a, b, found.labels), gamma) < found.q + 1e-12


def test_planted_communities_that_repel_each_other_are_found():
    planted = np.arange(40) % 4
    same = planted[:, None] == planted
    weights = random_graph(40, 1, seed=0) * np.where(same, 0.1, -1)
    np.testing.assert_array_equal(Modularity(adjacency(weights)).louvain().labels, planted)


def test_the_unit_of_the_weights_does_not_matter():
    weights = signed_graph(50, seed=0)
    small, large = (Modularity(adjacency(weights * scale)).louvain() for scale in (1e-30, 1e30))
    np.testing.assert_array_equal(small.labels, large.labels)
    assert small.q == pytest.approx(large.q)


@pytest.mark.parametrize("weights", [np.zeros((4, 4)), np.eye(4) - 1])
def test_without_a_positive_weight_there_is_no_q(weights):
    found = Modularity(adjacency(weights)).louvain()
    assert np.isnan(found.q)
    assert found.count == 4
