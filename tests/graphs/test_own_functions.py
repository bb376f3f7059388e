"""A user's functions in `build_graph` and `measure_graph`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fcverse import build_graph, measure_graph
from fcverse.core.errors import InputError
from plain.matrices import connectivity

FC = connectivity("modular", 12)
GRAPH = build_graph(FC, "pos", "prop30")


def strength(weights):
    total = weights.sum(axis=0)
    weights[:] = 0
    return total


def test_a_transform_decides_the_ranking_too():
    assert_allclose(build_graph(FC, lambda r: np.arctanh(np.abs(r)), "prop30"), build_graph(FC, "abs", "prop30"))
    assert_array_equal(build_graph(FC, lambda r: np.exp(-r), "mst") > 0, build_graph(-FC, "exp", "mst") > 0)


def test_a_filter_sees_the_weights_and_gets_its_options_and_tr():
    found = build_graph(FC, "pos", lambda weights, tr, r: weights > np.arctanh(r * tr), tr=2, r=0.25)
    assert_array_equal(found, build_graph(FC, "pos", "abs05"))


def test_metrics_stand_under_their_names_and_see_the_weighting():
    def edges(weights, tr):
        return weights.sum() / tr

    found = measure_graph(GRAPH, [strength, "nodal_degree", edges], "binary", tr=2)
    assert_array_equal(found["strength"], found["nodal_degree"])
    assert found["edges"] == 20 and type(found["edges"]) is float
    assert_array_equal(measure_graph(np.zeros((3, 3)), strength)["strength"], [np.nan] * 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: build_graph(FC, np.negative, "mst"), "negative returned -.* cannot be negative"),
        (lambda: build_graph(FC, np.triu, "mst"), "return a symmetric matrix"),
        (lambda: build_graph(FC, "pos", np.sqrt), "sqrt returned .* a filter returns a mask"),
        (lambda: build_graph(FC, "pos", np.flatnonzero), "must return a 12 x 12 matrix"),
        (lambda: measure_graph(GRAPH, np.sqrt), r"shape \(12, 12\); it must return a number, or 12 numbers"),
        (lambda: measure_graph(GRAPH, lambda weights: {"a": 1}), "returned {'a': 1}"),
        (lambda: measure_graph(GRAPH, lambda weights: np.inf), "infinite"),
        (lambda: measure_graph(GRAPH, lambda weights, tr: tr), "needs `tr`"),
        (lambda: measure_graph(GRAPH, [lambda weights: 1, lambda weights: 2]), "Two of the metrics are called"),
        (lambda: measure_graph(GRAPH, "global", rewirings=5), "None of these metrics has an option"),
        (lambda: measure_graph(GRAPH, "small_worldness", rewiring=5), "Did you mean 'rewirings'"),
    ],
)
def test_what_is_wrong_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
