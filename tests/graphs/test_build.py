import re

import numpy as np
import pandas as pd
import pytest

from fcverse import build_graph
from fcverse.core.errors import InputError
from plain.matrices import connectivity


def test_a_worked_graph():
    graph = build_graph([[1, 0.6, -0.6], [0.6, 1, 0], [-0.6, 0, 1]], "exp", "mst")
    np.testing.assert_allclose(graph, [[0, 2, 0], [2, 0, 1], [0, 1, 0]])


def test_the_diagonal_and_the_container_do_not_matter_and_the_input_is_kept():
    fc = connectivity("modular", 12)
    expected = build_graph(fc, "pos", "omst")
    np.fill_diagonal(fc, np.nan)
    for given in (fc, fc.tolist(), pd.DataFrame(fc), np.asfortranarray(fc)):
        np.testing.assert_array_equal(build_graph(given, "pos", "omst"), expected)
    assert np.isnan(fc.diagonal()).all()


@pytest.mark.parametrize(
    ("fc", "message"),
    [
        (np.zeros((100, 4)), "shape (100, 4)"),
        (np.zeros(6), "shape (6,)"),
        (np.zeros((2, 2, 2)), "shape (2, 2, 2)"),
        ([[1]], "at least 2 parcels"),
        ([[0, 0.2], [0.2]], "not a matrix of real numbers"),
        ("fc.npy", "not a matrix of real numbers"),
        ([[0, 0.5j], [0.5j, 0]], "complex"),
        ([[0, np.nan], [np.nan, 0]], "fc[0, 1] is nan"),
        (np.ma.masked_equal([[0, 0.2], [0.2, 0]], 0.2), "fc[0, 1] is nan"),
        ([[0, 0.2], [np.inf, 0]], "fc[1, 0] is inf"),
        ([[0, 1.5], [1.5, 0]], "fc[0, 1] is 1.5, outside [-1, 1]"),
        ([[0, 0.2], [0, 0]], "fc[0, 1] is 0.2 but fc[1, 0] is 0"),
    ],
)
def test_a_bad_matrix_is_refused_with_the_place(fc, message):
    with pytest.raises(InputError, match=re.escape(message)):
        build_graph(fc, "pos", "mst")


@pytest.mark.parametrize(
    ("transform", "name", "options", "message"),
    [
        ("poss", "mst", {}, "Did you mean 'pos'"),
        ("pos", "porp15", {}, "Did you mean 'prop15'"),
        ("pos", "prop150", {}, "less than or equal to 100"),
        ("pos", "deg0", {}, "greater than 0"),
        ("pos", "omst", {"objectiv": "density"}, "Did you mean 'objective'"),
        ("pos", "omst", {"objective": "cost"}, "'weight' or 'density'"),
    ],
)
def test_a_bad_level_is_refused(transform, name, options, message):
    with pytest.raises(InputError, match=message):
        build_graph(np.eye(3), transform, name, **options)
