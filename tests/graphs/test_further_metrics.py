"""The metrics outside the sets `global` and `nodal`, against bctpy, networkx and worked values."""

import bct
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.linalg import block_diag

from fcverse import measure_graph
from fcverse.core.errors import InputError
from fcverse.methods.graphs.adjacency import adjacency
from fcverse.methods.graphs.metrics.batch import GraphBatch
from fcverse.methods.graphs.metrics.registry import METRIC_SETS
from fcverse.methods.graphs.metrics.small_world import rewired
from plain.graph_metrics import random_graph

WEIGHTS = block_diag(random_graph(39, 0.15, seed=0), 0)
NETWORKS = np.arange(40) % 4
BY_NETWORK = ["nodal_participation", "nodal_within_network_degree", "segregation"]


def test_the_sets_hold_the_seventeen_of_jiang_et_al():
    assert [len(METRIC_SETS[name]) for name in ("global", "nodal")] == [7, 10]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("weights", [WEIGHTS, np.sign(WEIGHTS)], ids=["weighted", "binary"])
def test_they_are_the_toolboxs(weights):
    found = measure_graph(weights, [*BY_NETWORK, "assortativity"], networks=NETWORKS)
    assert_allclose(found["nodal_participation"], bct.participation_coef(weights, NETWORKS), atol=1e-12)
    assert_allclose(found["nodal_within_network_degree"], bct.module_degree_zscore(weights, NETWORKS), atol=1e-12)
    assert found["assortativity"] == pytest.approx(bct.assortativity_wei(weights))
    same = NETWORKS[:, None] == NETWORKS
    within, between = weights[same & ~np.eye(40, dtype=bool)].mean(), weights[~same].mean()
    assert found["segregation"] == pytest.approx((within - between) / within)


def test_binary_assortativity_is_networkxs_and_a_regular_graph_has_none():
    graph = nx.karate_club_graph()
    found = measure_graph(nx.to_numpy_array(graph), "assortativity", "binary")
    assert found["assortativity"] == pytest.approx(nx.degree_assortativity_coefficient(graph))
    assert np.isnan(measure_graph(nx.to_numpy_array(nx.cycle_graph(7)) * 0.1, "assortativity")["assortativity"])


@pytest.mark.parametrize("missing", [None, np.nan])
def test_parcels_with_no_network_are_left_out_with_their_edges(missing):
    named = [missing] * 6 + [f"net{number}" for number in NETWORKS[6:]]
    found = measure_graph(WEIGHTS, BY_NETWORK, networks=named)
    for name, value in measure_graph(WEIGHTS[6:, 6:], BY_NETWORK, networks=NETWORKS[6:]).items():
        assert_allclose(found[name], np.r_[[np.nan] * 6, value] if np.ndim(value) else value, atol=1e-12)


@pytest.mark.parametrize(("networks", "message"), [(None, "at least two"), ("a" * 40, "two"), ("ab", "2 entries")])
def test_networks_are_asked_for(networks, message):
    with pytest.raises(InputError, match=message):
        measure_graph(WEIGHTS, "segregation", networks=networks)


def test_rewiring_keeps_degrees_and_weights_and_moves_most_edges():
    null = GraphBatch(rewired(adjacency(WEIGHTS), 10, seed=0)).matrix(0)
    assert_array_equal(null, null.T)
    assert_array_equal((null > 0).sum(axis=0), (WEIGHTS > 0).sum(axis=0))
    assert_array_equal(np.sort(null.ravel()), np.sort(WEIGHTS.ravel()))
    assert np.mean(null[WEIGHTS > 0] > 0) < 0.3


def test_rewiring_reaches_every_graph_with_those_degrees_equally_often():
    ring = adjacency(nx.to_numpy_array(nx.cycle_graph(6)))
    seen = np.unique([rewired(ring, 10, seed).neighbours for seed in range(1400)], axis=0, return_counts=True)[1]
    assert len(seen) == 60 + 10  # rings of six, and pairs of triangles
    assert stats.chisquare(seen).pvalue > 0.01


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_small_worldness_is_that_from_the_toolboxs_rewirings():
    weights = nx.to_numpy_array(nx.connected_watts_strogatz_graph(40, 8, 0.15, seed=0)) * random_graph(40, 1, seed=0)

    def clustering_and_length(matrix):
        distances = bct.distance_wei(bct.invert(matrix))[0]
        return bct.clustering_coef_wu(matrix).mean(), bct.charpath(distances, include_infinite=False)[0]

    nulls = np.array([clustering_and_length(bct.randmio_und(weights, 4, seed)[0]) for seed in range(20)])
    ratios = clustering_and_length(weights) / nulls.mean(axis=0)
    found = measure_graph(weights, "small_worldness", rewirings=200)["small_worldness"]
    assert found == pytest.approx(ratios[0] / ratios[1], rel=0.06)
    assert found > 2


def test_a_random_graph_is_no_small_world_and_a_tree_has_no_value():
    assert measure_graph(random_graph(100, 0.2, 0), "small_worldness")["small_worldness"] == pytest.approx(1, abs=0.05)
    assert np.isnan(measure_graph(nx.to_numpy_array(nx.balanced_tree(3, 3)), "small_worldness")["small_worldness"])
