import igraph
import networkx as nx
import numpy as np
import pytest
from scipy.linalg import block_diag

from fcverse import measure_graph
from fcverse.core.errors import InputError
from fcverse.core.source import load
from fcverse.methods.graphs.metrics.graph import Graph, describe
from fcverse.methods.graphs.metrics.registry import METRIC_SETS, METRICS, WEIGHTINGS
from plain.graph_metrics import all_but_modularity, closed_walks, random_graph

BOTH = ["global", "nodal"]
TRIANGLE = 1 - np.eye(3)
GRAPHS = {
    "sparse": random_graph(50, 0.08, seed=1),
    "dense": random_graph(45, 0.7, seed=2),
    "scattered": random_graph(40, 0.03, seed=3),
    "two parts and a loner": block_diag(random_graph(20, 0.4, seed=4), 0, random_graph(9, 0.6, seed=5)),
    "tied paths": random_graph(40, 0.2, seed=6, levels=[10, 5, 10 / 3]),
    "lattice": nx.to_numpy_array(nx.grid_2d_graph(5, 6)) * 0.7,
    "tree": nx.to_numpy_array(nx.balanced_tree(3, 3)) * random_graph(40, 1, seed=7),
    "two triangles": block_diag(TRIANGLE, TRIANGLE),
    "one edge": block_diag(0.5 - np.eye(2) / 2, 0),
}


def assert_like_the_plain_version(weights, weighting):
    found = measure_graph(weights, BOTH, weighting)
    seen = {"binary": np.sign(weights), "weighted": weights, "normalized": weights / weights.max()}[weighting]
    expected = all_but_modularity(seen)
    assert set(found) - set(expected) == {"modularity"}
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, rtol=1e-8, atol=1e-11, err_msg=name)


@pytest.mark.parametrize("weighting", WEIGHTINGS.entries)
@pytest.mark.parametrize("name", GRAPHS)
def test_metrics_match_networkx_and_the_formulas(name, weighting):
    assert_like_the_plain_version(GRAPHS[name], weighting)


def test_a_real_graph_matches_too(data):
    r = np.corrcoef(np.load(data / "hcp60/timeseries/100307_REST1_LR.npy").astype(float).T)
    upper = np.arctanh(np.triu(r * (r > 0.2), 1))
    assert_like_the_plain_version(upper + upper.T, "weighted")


def test_reference_values(reference):
    weights = np.loadtxt(reference / "weights40.txt")
    weakest = np.sort(weights[np.triu_indices(40, 1)])[-156]
    expected = {
        "global_efficiency": 0.0834335673,
        "clustering": 0.3390633324,
        "transitivity": 0.3418960131,
        "local_efficiency": 0.3619069958,
    }
    assert measure_graph(weights * (weights >= weakest), expected) == pytest.approx(expected, abs=1e-10)


def test_binary_metrics_are_the_textbook_ones():
    graph = nx.karate_club_graph()
    found = measure_graph(nx.to_numpy_array(graph), BOTH, "binary")
    expected = {
        "global_efficiency": nx.global_efficiency(graph),
        "local_efficiency": nx.local_efficiency(graph),
        "transitivity": nx.transitivity(graph),
        "path_length": nx.average_shortest_path_length(graph),
        "diameter": nx.diameter(graph),
        "nodal_subgraph": list(nx.subgraph_centrality(graph).values()),
        "nodal_eigenvector": list(nx.eigenvector_centrality_numpy(graph).values()),
    }
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, rtol=1e-9, err_msg=name)


def test_betweenness_counts_paths_that_tie_but_for_rounding():
    weights = random_graph(80, 0.1, seed=0, levels=[10, 5, 10 / 3, 1 / 0.7])
    peer = igraph.Graph.Weighted_Adjacency(weights, mode="undirected")
    expected = peer.betweenness(weights=[1 / weight for weight in peer.es["weight"]])
    np.testing.assert_allclose(measure_graph(weights, "nodal_betweenness")["nodal_betweenness"], expected, rtol=1e-10)


@pytest.mark.parametrize(("weight", "expected"), [(1e-10, [0, 2, 2, 0]), (1e-20, [np.nan] * 4)])
def test_betweenness_is_right_or_missing_when_one_edge_dwarfs_the_rest(weight, expected):
    chain = np.diag([weight, 1, 1], 1)
    np.testing.assert_equal(measure_graph(chain + chain.T, "nodal_betweenness")["nodal_betweenness"], expected)


def test_two_separate_triangles():
    weights = GRAPHS["two triangles"]
    ones = dict.fromkeys(METRIC_SETS["global"], 1)
    assert measure_graph(weights, "global") == pytest.approx(ones | {"global_efficiency": 0.4, "modularity": 0.5})
    assert describe(Graph(weights)) == pytest.approx({"cost": 0.4, "efficiency": 0.4, "unreachable_share": 0.6})


def test_efficiency_is_weighted_and_cost_is_not():
    described = describe(Graph(GRAPHS["one edge"]))
    assert described == pytest.approx({"cost": 1 / 3, "efficiency": 1 / 6, "unreachable_share": 2 / 3})
    assert describe(Graph(np.zeros((4, 4)))) == {"cost": 0, "efficiency": 0, "unreachable_share": 1}


def test_subgraph_centrality_is_right_far_from_a_dense_core():
    weights = block_diag(nx.to_numpy_array(nx.lollipop_graph(100, 20)), 0)
    order = np.random.default_rng(0).permutation(len(weights))
    weights = weights[np.ix_(order, order)]
    found = measure_graph(weights, "nodal_subgraph")["nodal_subgraph"]
    np.testing.assert_allclose(found, closed_walks(weights, lambda k: k, 300), rtol=1e-9)


@pytest.mark.parametrize(("name", "n"), [("nodal_resolvent", 5), ("nodal_subgraph", 730)])
def test_walks_that_have_no_finite_sum_are_missing(name, n):
    assert np.isnan(measure_graph(1 - np.eye(n), name)[name]).all()


@pytest.mark.parametrize("name", METRICS.entries)
class TestEveryMetric:
    @staticmethod
    def measure(name, weights):
        return load(METRICS.entries[name].function)(Graph(weights))

    def test_has_its_declared_shape_and_leaves_the_graph_alone(self, name):
        weights = GRAPHS["dense"].copy()
        value = self.measure(name, weights)
        nodal = METRICS.entries[name].nodal
        assert nodal == name.startswith("nodal_") == (name in METRIC_SETS["nodal"])
        assert value.shape == (45,) and value.dtype == float if nodal else type(value) is float
        assert np.isfinite(value).all()
        np.testing.assert_array_equal(weights, GRAPHS["dense"])

    def test_is_the_same_alone_and_after_the_others(self, name):
        others_first = [*(other for other in METRICS.entries if other != name), name]
        together = measure_graph(GRAPHS["sparse"], others_first)[name]
        np.testing.assert_array_equal(together, self.measure(name, GRAPHS["sparse"]))

    def test_ignores_node_order(self, name):
        weights = block_diag(*(random_graph(n, 1, seed=n) + 1 - np.eye(n) for n in (5, 6, 7)))
        weights[[0, 5, 6, 12], [5, 0, 12, 6]] = 0.1
        order = np.random.default_rng(0).permutation(18)
        value = self.measure(name, weights)
        shuffled = self.measure(name, weights[np.ix_(order, order)])
        np.testing.assert_allclose(shuffled, value[order] if np.ndim(value) else value, rtol=1e-9, atol=1e-12)

    @pytest.mark.parametrize("weighting", WEIGHTINGS.entries)
    def test_is_missing_without_edges(self, name, weighting):
        value = measure_graph(np.zeros((5, 5)), [name], weighting)[name]
        assert np.isnan(value).all()
        assert np.shape(value) == (5,) * METRICS.entries[name].nodal


@pytest.mark.parametrize(
    ("name", "expected"), [("binary", [0, 1, 1]), ("weighted", [0, 0.5, 4]), ("normalized", [0, 0.125, 1])]
)
def test_weightings_take_a_list_of_edges(name, expected):
    weigh = load(WEIGHTINGS.entries[name].function)
    assert weigh(np.array([0, 0.5, 4])).tolist() == expected
    assert weigh(np.array([])).tolist() == []


@pytest.mark.parametrize("form", [np.ndarray.tolist, np.asmatrix, np.asfortranarray, np.bool_, np.float32, np.int8])
@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_any_form_of_matrix_gives_the_same(form):
    weights = np.sign(GRAPHS["sparse"])
    np.testing.assert_equal(measure_graph(form(weights), BOTH), measure_graph(weights, BOTH))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((3, 4)), "global"), r"shape \(3, 4\)"),
        ((np.ones(3), "global"), r"shape \(3,\)"),
        (([[0]], "global"), "at least 2 nodes"),
        (([[0, 1], [1]], "global"), "not a matrix of real numbers"),
        ((TRIANGLE * 1j, "global"), "not a matrix of real numbers"),
        ((nx.path_graph(3), "global"), "N x N"),
        ((TRIANGLE * np.nan, "global"), "must be finite"),
        ((np.ma.masked_equal(TRIANGLE, 1), "global"), "must be finite"),
        ((-TRIANGLE, "global"), r"graph\[0, 1\] is -1: .*build_graph"),
        ((np.ones((3, 3)), "global"), "set the diagonal to 0"),
        ((np.triu(TRIANGLE), "global"), "symmetric"),
        ((TRIANGLE, ["globl"]), "Did you mean 'global'"),
        ((TRIANGLE, ["Clustering"]), "Did you mean 'clustering'"),
        ((TRIANGLE, "global", "normalised"), "Did you mean 'normalized'"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        measure_graph(*arguments)
