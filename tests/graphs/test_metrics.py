import igraph
import networkx as nx
import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.sparse.csgraph import minimum_spanning_tree

from fcverse import measure_graph
from fcverse.core.errors import InputError
from fcverse.core.source import load
from fcverse.methods.graphs.adjacency import adjacency
from fcverse.methods.graphs.metrics import detours, walks
from fcverse.methods.graphs.metrics.batch import GraphBatch, describe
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


def described(weights):
    return {name: values[0] for name, values in describe(GraphBatch(adjacency(weights))).items()}


def assert_like_the_plain_version(weights, weighting):
    found = measure_graph(weights, BOTH, weighting)
    seen = {"binary": np.sign(weights), "weighted": weights, "normalized": weights / weights.max()}[weighting]
    expected = all_but_modularity(seen)
    assert set(found) - set(expected) == {"modularity"}
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, rtol=1e-7, atol=1e-11, err_msg=name)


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
        np.testing.assert_allclose(found[name], value, rtol=1e-7, err_msg=name)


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
    assert described(weights) == pytest.approx({"cost": 0.4, "efficiency": 0.4, "unreachable_share": 0.6})


def test_efficiency_is_weighted_and_cost_is_not():
    expected = {"cost": 1 / 3, "efficiency": 1 / 6, "unreachable_share": 2 / 3}
    assert described(GRAPHS["one edge"]) == pytest.approx(expected)
    assert described(np.zeros((4, 4))) == {"cost": 0, "efficiency": 0, "unreachable_share": 1}


def shuffled(weights):
    order = np.random.default_rng(0).permutation(len(weights))
    return weights[np.ix_(order, order)]


LOLLIPOP = nx.to_numpy_array(nx.lollipop_graph(100, 20))
CORES = {
    "a tail": block_diag(LOLLIPOP, 0),
    "a weighted tail": LOLLIPOP * random_graph(120, 1, seed=0),
    "twin cores": nx.to_numpy_array(nx.barbell_graph(50, 12)),
    "two components": block_diag(LOLLIPOP, nx.to_numpy_array(nx.lollipop_graph(40, 6)), TRIANGLE),
    "twenty equal cores": nx.to_numpy_array(nx.ring_of_cliques(20, 9)),
    "two sides": block_diag(nx.to_numpy_array(nx.complete_bipartite_graph(60, 40)), TRIANGLE),
    "modules": random_graph(150, 0.02, seed=1) + block_diag(*(random_graph(n, 0.8, seed=n) for n in (70, 50, 30))),
}


@pytest.mark.parametrize("costly", [0, np.inf], ids=["with eigenvectors", "by the series alone"])
@pytest.mark.parametrize("name", CORES)
def test_subgraph_centrality_is_right_far_from_a_dense_core(name, costly, monkeypatch):
    monkeypatch.setattr(walks, "COSTLY", costly)
    weights = shuffled(CORES[name])
    found = measure_graph(weights, "nodal_subgraph")["nodal_subgraph"]
    np.testing.assert_allclose(found, closed_walks(weights / weights.max(), lambda k: k, 250), rtol=5e-8)


@pytest.mark.parametrize("density", [0.02, 0.1, 0.9])
def test_the_resolvent_is_right_in_its_small_excess_over_1(density):
    weights = random_graph(150, density, seed=0)
    expected = np.linalg.inv(np.eye(150) - weights / weights.max() / 149).diagonal()
    found = measure_graph(weights, "nodal_resolvent")["nodal_resolvent"]
    np.testing.assert_allclose(found - 1, expected - 1, rtol=5e-8, atol=1e-15)


@pytest.mark.parametrize("seed", range(6))
def test_the_eigenvector_is_right_in_proportion_at_the_weakest_nodes(seed):
    tree = minimum_spanning_tree(random_graph(200, 1, seed)).toarray() > 0
    weights = shuffled(LOLLIPOP) if seed == 0 else (tree + tree.T) * random_graph(200, 1, seed + 9) ** (seed % 3)
    step = np.eye(len(weights)) + weights / weights.max()
    for _ in range(22):  # products of numbers that are all positive lose nothing
        step = step @ step
        step /= step.max()
    expected = step.sum(axis=1) / np.linalg.norm(step.sum(axis=1))
    found = measure_graph(weights, "nodal_eigenvector")["nodal_eigenvector"]
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-25)


@pytest.mark.parametrize("n", [63, 64, 65, 257, 530])
def test_bit_sets_give_what_weights_of_any_one_size_give(n):
    weights = block_diag(np.sign(random_graph(n - 20, 2.5 / n**0.75, seed=n)), nx.to_numpy_array(nx.path_graph(20)))
    found, doubled = measure_graph(shuffled(weights), BOTH), measure_graph(2 * shuffled(weights), BOTH)
    for name, value in found.items():
        np.testing.assert_allclose(value * 2.0 ** METRICS.entries[name].power, doubled[name], rtol=2e-7, err_msg=name)


@pytest.mark.parametrize(("name", "n"), [("nodal_resolvent", 5), ("nodal_subgraph", 730)])
def test_walks_that_have_no_finite_sum_are_missing(name, n):
    assert np.isnan(measure_graph(1 - np.eye(n), name)[name]).all()


@pytest.mark.parametrize("name", METRICS.entries)
class TestEveryMetric:
    @staticmethod
    def measure(name, weights):
        return measure_graph(weights, name, networks=np.arange(len(weights)) % 3)[name]

    def test_has_its_declared_shape_and_leaves_the_graph_alone(self, name):
        weights = GRAPHS["dense"].copy()
        value = self.measure(name, weights)
        nodal = METRICS.entries[name].nodal
        assert nodal == name.startswith("nodal_")
        assert value.shape == (45,) and value.dtype == float if nodal else type(value) is float
        assert np.isfinite(value).all()
        np.testing.assert_array_equal(weights, GRAPHS["dense"])

    def test_is_the_same_alone_and_after_the_others(self, name):
        others_first = [*(other for other in METRICS.entries if other != name), name]
        together = measure_graph(GRAPHS["sparse"], others_first, networks=np.arange(50) % 3)[name]
        np.testing.assert_array_equal(together, self.measure(name, GRAPHS["sparse"]))

    @pytest.mark.parametrize("weigh", [np.asarray, np.sign])
    def test_is_the_same_alone_and_in_a_batch(self, name, weigh):
        stack = weigh([random_graph(33, density, seed=1) for density in (0.3, 0, 0.04, 1, 0.15, 0)])
        together = load(METRICS.entries[name].function)(GraphBatch(adjacency(stack), np.arange(33) % 3))
        np.testing.assert_allclose(together, [self.measure(name, one) for one in stack], rtol=1e-13, atol=1e-14)

    @pytest.mark.parametrize("factor", [1e-9, 3.7, 1e9])
    def test_scales_by_its_declared_power(self, name, factor):
        weights, power = random_graph(40, 0.2, seed=0), METRICS.entries[name].power
        expected = self.measure(name, weights) * factor**power
        np.testing.assert_allclose(self.measure(name, weights * factor), expected, rtol=1e-9)

    def test_ignores_node_order(self, name):
        weights = block_diag(*(random_graph(n, 1, seed=n) + 1 - np.eye(n) for n in (5, 6, 7)))
        weights[[0, 5, 6, 12], [5, 0, 12, 6]] = 0.1
        order = np.random.default_rng(0).permutation(6).repeat(3) * 3 + np.arange(18) % 3  # networks stay
        value, moved = self.measure(name, weights), self.measure(name, weights[np.ix_(order, order)])
        tolerance = 0.25 if name == "small_worldness" else 1e-9  # its rewirings are random
        np.testing.assert_allclose(moved, value[order] if np.ndim(value) else value, rtol=tolerance, atol=1e-12)

    @pytest.mark.parametrize("weighting", WEIGHTINGS.entries)
    def test_is_missing_without_edges(self, name, weighting):
        value = measure_graph(np.zeros((5, 5)), [name], weighting, networks="aabbc")[name]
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


@pytest.mark.parametrize("steps_a_visit", [1e-3, 30], ids=["searching", "giving up"])
@pytest.mark.parametrize("spread", [0.2, 1, 6])
@pytest.mark.parametrize("name", [*GRAPHS, "three words"])
def test_local_efficiency_pair_by_pair_is_that_of_whole_neighbourhoods(name, spread, steps_a_visit, monkeypatch):
    weights = GRAPHS.get(name, random_graph(140, 0.2, seed=0)) ** spread
    expected = measure_graph(weights, "nodal_local_efficiency")["nodal_local_efficiency"]
    for constant, value in {"DENSE": 0, "SMALL": 0, "STEPS_A_VISIT": steps_a_visit}.items():
        monkeypatch.setattr(detours, constant, value)
    found = measure_graph(weights, "nodal_local_efficiency")["nodal_local_efficiency"]
    np.testing.assert_allclose(found, expected, rtol=1e-11)
