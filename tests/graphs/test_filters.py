"""Reference values, worked cases and properties of single filters."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fcverse import build_graph, measure_graph
from fcverse.core.errors import Infeasible
from fcverse.core.source import load
from fcverse.core.triangle import square, upper_triangle
from fcverse.methods.graphs.filters import orthogonal
from fcverse.methods.graphs.filters.cost_efficiency import HUB, eco_search, gce
from fcverse.methods.graphs.filters.growth import MOST_NODES, ONE, no_hops
from fcverse.methods.graphs.filters.pairs import pair_numbers, strongest_first
from fcverse.methods.graphs.filters.registry import FILTERS
from fcverse.methods.graphs.filters.thresholds import mean_degree, proportion
from fcverse.methods.graphs.filters.trees import FORESTS_PER_PASS, mst, percolation, successive_forests
from fcverse.methods.graphs.filters.triangulated import successive_tmfgs, tmfg
from fcverse.methods.graphs.transforms import exponential, inverse_distance, positive
from plain import filters as plain
from plain.matrices import connectivity


def chosen(function, w, **options):
    return plain.edges(square(function(upper_triangle(w), len(w), **options), len(w)))


def weights(kind, n, transform, seed=0):
    return square(transform(upper_triangle(connectivity(kind, n, seed))), n)


@pytest.mark.parametrize(
    ("name", "edges", "total"),
    [
        ("mst", 39, 16.52867569),
        ("omst", 78, 31.54911497),
        ("tmfg", 114, 41.28461653),
        ("pmfg", 114, 41.53324329),
        ("gce", 241, 76.08370152),
    ],
)
def test_reference_values(reference, name, edges, total):
    values = upper_triangle(np.loadtxt(reference / "weights40.txt"))
    mask = load(FILTERS.resolve(name).entry.function)(values, 40)
    assert mask.sum() == edges
    assert values[mask].sum() == pytest.approx(total, abs=1e-8)


@given(st.lists(st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0, 1 + 2e-16, 1 - 2e-16]), max_size=200))
def test_strongest_first_is_a_stable_sort(values):
    values = np.array(values)
    np.testing.assert_array_equal(strongest_first(values), np.argsort(-values, kind="stable"))


def test_strongest_first_tells_apart_values_that_differ_in_their_last_bits():
    rng = np.random.default_rng(0)
    values = (1 + rng.integers(50, size=3000) * 2.0**-52) * rng.choice([-1, 0, 1], 3000)
    np.testing.assert_array_equal(strongest_first(values), np.argsort(-values, kind="stable"))


def test_pair_numbers_follow_the_upper_triangle():
    np.testing.assert_array_equal(pair_numbers(*np.triu_indices(9, 1), 9), np.arange(36))


@pytest.mark.parametrize(("n", "percent", "count"), [(10, 10, 5), (5, 25, 3), (5, 4, 0), (5, 100, 10), (125, 8.2, 636)])
def test_proportions_round_halves_up_and_take_the_first_of_equals(n, percent, count):
    mask = proportion(np.ones(n * (n - 1) // 2), n, percent)
    assert np.flatnonzero(mask).tolist() == list(range(count))


def test_degrees_round_halves_up_and_stop_at_the_complete_graph():
    assert mean_degree(np.arange(36.0), 9, 5).sum() == 23
    assert mean_degree(np.arange(36.0), 9, 15).all()


def test_abs05_cuts_r_and_not_the_weight():
    fc = square(np.array([0.5, 0.51, -0.7]), 3)
    assert plain.edges(build_graph(fc, "div", "abs05")) == {(0, 2)}
    assert plain.edges(build_graph(fc, "abs", "abs05")) == {(0, 2), (1, 2)}
    assert plain.edges(build_graph(fc, "pos", "abs05", threshold=0.4)) == {(0, 1), (0, 2)}


def test_mst_is_networkx_s_tree_of_least_length():
    w = weights("modular", 60, exponential)
    lengths = nx.from_numpy_array(np.divide(1, w, out=np.zeros_like(w), where=w > 0))
    assert chosen(mst, w) == set(nx.minimum_spanning_tree(lengths).edges)


def test_percolation_falls_apart_without_its_weakest_edges():
    w = weights("modular", 60, exponential)
    kept = plain.only(w, chosen(percolation, w))
    assert nx.is_connected(nx.from_numpy_array(kept))
    assert not nx.is_connected(nx.from_numpy_array(kept > kept[kept > 0].min()))


@pytest.mark.parametrize("kind", ["modular", "spatial", "tied", "opposed"])
def test_searches_over_edge_counts_equal_trying_every_count(kind):
    w = weights(kind, 36, exponential)
    assert chosen(gce, w) == plain.gce(w)
    w = weights(kind, 22, positive)
    assert chosen(eco_search, w) == plain.eco_search(w)


def test_eco_search_is_exact_where_the_best_graph_has_hubs():
    w = weights("modular", HUB + 4, positive) / 100
    w[0, 1:] = w[1:, 0] = 2
    w[1, 2:] = w[2:, 1] = 1
    pairs = chosen(eco_search, w)
    assert pairs == plain.eco_search(w)
    assert max(degree for _, degree in nx.Graph(pairs).degree) > HUB


def test_more_parcels_than_the_sums_can_hold_are_refused():
    assert math.comb(MOST_NODES, 2) * ONE < 2**63
    with pytest.raises(Infeasible, match="at most 15,000 parcels"):
        no_hops(MOST_NODES + 1)


def test_gce_takes_the_smallest_count_on_a_tie():
    """Two separate edges score 0, as the first alone does."""
    assert chosen(gce, square(np.array([2.0, 0, 0, 0, 0, 1.0]), 4)) == {(0, 1)}


def test_gce_follows_paths_of_hundreds_of_edges():
    """Each edge of a growing chain adds more efficiency than density."""
    chain = np.eye(300, k=1)
    assert chosen(gce, chain + chain.T) == plain.edges(chain)


def test_forests_are_disjoint_and_each_is_the_best_of_what_is_left():
    n = 2 * FORESTS_PER_PASS + 2
    w = weights("tied", n, exponential)
    forests = list(successive_forests(upper_triangle(w), n))
    assert len(forests) > FORESTS_PER_PASS
    assert sorted(np.concatenate(forests)) == list(range(n * (n - 1) // 2))
    pairs = list(zip(*np.triu_indices(n, 1), strict=True))
    for forest, expected in zip(forests, plain.rounds(w, plain.mst), strict=True):
        assert nx.is_forest(nx.Graph(pairs[pair] for pair in forest))
        assert {pairs[pair] for pair in forest} == expected


@pytest.mark.parametrize("kind", ["modular", "spatial", "tied", "twins", "equal"])
def test_tmfg_is_the_plain_one_and_planar_chordal_and_maximal(kind):
    w = weights(kind, 70, inverse_distance)
    pairs = chosen(tmfg, w)
    assert pairs == plain.tmfg(w)
    assert len(pairs) == 3 * 70 - 6
    assert nx.is_planar(nx.Graph(pairs)) and nx.is_chordal(nx.Graph(pairs))


def test_tmfg_rounds_use_each_edge_once():
    values = upper_triangle(weights("modular", 40, positive))
    assert sorted(np.concatenate(list(successive_tmfgs(values, 40)))) == np.flatnonzero(values).tolist()


@pytest.mark.parametrize("objective", ["weight", "density"])
@pytest.mark.parametrize("name", ["omst", "otmfg"])
@pytest.mark.parametrize("transform", [positive, exponential, inverse_distance])
def test_unions_equal_scoring_every_round_wherever_the_search_begins(monkeypatch, name, objective, transform):
    for kind in ("modular", "spatial", "twins"):
        w = weights(kind, 45, transform)
        expected = getattr(plain, name)(w, objective)
        for head_start in (orthogonal.HEAD_START, 0.3, 0.9):
            with monkeypatch.context() as patch:
                patch.setattr(orthogonal, "HEAD_START", head_start)
                assert chosen(getattr(orthogonal, name), w, objective=objective) == expected


@pytest.mark.parametrize("name", ["omst", "gce"])
def test_a_real_scan_gives_the_plain_graph(data, name):
    series = np.load(sorted((data / "hcp_unfiltered").glob("*.npy"))[0])[:, ::6].astype(float)
    fc = np.corrcoef(series.T)
    expected = getattr(plain, name)(square(positive(upper_triangle(fc)), 60), **FILTERS.resolve(name).options)
    assert plain.edges(build_graph(fc, "pos", name)) == expected


@pytest.mark.parametrize(("name", "expected"), [("tmfg", [0.0814, 0.1392]), ("omst", [0.1309, 0.2780])])
def test_reference_reliability_of_normalized_graphs_of_real_scans(data, name, expected):
    values = []
    for path in pd.read_csv(data / "hcp60" / "scans.tsv", sep="\t").sort_values("subject").path:
        graph = build_graph(np.corrcoef(np.load(data / "hcp60" / path).astype(float).T), "pos", name)
        measured = measure_graph(graph, ["global_efficiency", "clustering"], weighting="normalized")
        values.append([measured["global_efficiency"], measured["clustering"]])
    by_subject = np.reshape(values, (60, 4, 2))
    between, within = 4 * by_subject.mean(axis=1).var(axis=0, ddof=1), by_subject.var(axis=1, ddof=1).mean(axis=0)
    np.testing.assert_allclose((between - within) / (between + 3 * within), expected, atol=5e-5)
