"""`estimate_fc` as a notebook uses it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fcverse import estimate_fc
from fcverse.core.errors import Infeasible, InputError
from plain.gaussian_series import chain_series

SERIES = (chain_series(80, 4) * 100).round()


def spoiled(rows, value):
    series = SERIES.copy()
    series[rows, 2] = value
    return series


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        np.ndarray.tolist,
        np.asfortranarray,
        np.int16,
        np.float16,
        lambda x: pd.DataFrame(x, dtype="Float64"),
    ],
)
@pytest.mark.parametrize("name", ["pearson", "mi_time"])
def test_any_form_of_a_table_gives_the_same_matrix(form, name):
    assert_allclose(estimate_fc(form(SERIES), name), estimate_fc(SERIES, name))


def test_several_series_give_a_stack():
    expected = [estimate_fc(one, "coherence", tr=2) for one in (SERIES, SERIES[:60])]
    assert_allclose(estimate_fc([SERIES, pd.DataFrame(SERIES[:60])], "coherence", tr=2), expected)
    assert estimate_fc(np.array([SERIES] * 3), "pearson").shape == (3, 4, 4)
    assert estimate_fc([SERIES], "pearson").shape == (1, 4, 4)


@pytest.mark.parametrize(
    ("series", "name", "arguments", "message"),
    [
        (spoiled(5, np.nan), "pearson", {}, r"NaN or infinite values in column 2"),
        ([SERIES, spoiled(slice(None), 0.1)], "pearson", {}, r"series\[1\] is constant in column 2"),
        (np.ma.masked_invalid(spoiled(5, np.nan)), "pearson", {}, "masked"),
        (SERIES[:, 0], "pearson", {}, r"shape \(80,\); expected frames x parcels"),
        (np.ones((3, 90_000)), "pearson", {}, "2 to 10,000 parcels"),
        ([], "pearson", {}, "expected frames x parcels"),
        ("series.npy", "pearson", {}, "array of real numbers"),
        (SERIES * 1j, "pearson", {}, "array of real numbers"),
        ([[1, 2], [3], [4, 5]], "pearson", {}, "array of real numbers"),
        ([SERIES, SERIES[:, :3]], "pearson", {}, r"\[3, 4\] columns"),
        ([SERIES, SERIES], "group_shrinkage", {"subjects": ["a"]}, "1 subjects for 2 series"),
        (SERIES, "pearsn", {}, "Did you mean 'pearson'"),
        (SERIES, "shrinkage", {"alpah": 0.1}, "Did you mean 'alpha'"),
        (SERIES, "shrinkage", {"alpha": 1.5}, "less than 1"),
        (SERIES, "rie", {"eta": "theroy"}, "theory"),
        (SERIES, "pearson", {"band": (0.01, 0.1)}, "does not filter"),
        (SERIES, "coherence", {}, "needs `tr`"),
        (SERIES, "coherence", {"tr": -1}, "needs `tr`"),
        (SERIES, "coherence", {"tr": 720}, "Is tr=720 in seconds"),
        (SERIES, "coherence", {"tr": 2, "band": (0.08, 0.01)}, "low < high"),
        (SERIES, "coherence", {"tr": 2, "band": "classic"}, r"\(low, high\) in Hz"),
    ],
)
def test_bad_input_is_named(series, name, arguments, message):
    with pytest.raises(InputError, match=message):
        estimate_fc(series, name, **arguments)


def test_the_scan_that_cannot_be_estimated_is_named():
    with pytest.raises(Infeasible, match=r"series\[1\]: the covariance is singular"):
        estimate_fc([SERIES, SERIES[:4]], "partial")


def test_a_function_is_an_estimator_with_the_common_options_and_its_own():
    def lagged(series, tr, seconds=0.0):
        lag = round(seconds / tr)
        series -= series.mean(axis=0)
        both = np.corrcoef(series[lag:].T, series[: len(series) - lag].T)[:4, 4:]
        return pd.DataFrame((both + both.T) / 2)

    before = SERIES.copy()
    assert_allclose(estimate_fc([SERIES], lagged, tr=2, fisher=True), estimate_fc([SERIES], "pearson", fisher=True))
    assert_allclose(estimate_fc(SERIES, lagged, tr=2, seconds=4), estimate_fc(SERIES, lagged, tr=1, seconds=2))
    assert not np.allclose(estimate_fc(SERIES, lagged, tr=2, seconds=4), estimate_fc(SERIES, "pearson"))
    assert_allclose(SERIES, before)
    with pytest.raises(InputError, match="lagged needs `tr`"):
        estimate_fc(SERIES, lagged)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (np.corrcoef, r"corrcoef returned the shape \(80, 80\); it must return a 4 x 4 matrix"),
        (lambda series: None, "returned None"),
        (lambda series: np.eye(4) * 1j, "real numbers"),
        (lambda series: np.full((4, 4), np.nan), r"nan at \[0, 1\]"),
        (lambda series: np.tri(4), r"0 at \[0, 1\] but 1 at \[1, 0\]"),
    ],
)
def test_what_is_wrong_with_a_functions_matrix_is_named(function, message):
    with pytest.raises(InputError, match=message):
        estimate_fc(SERIES, function)
