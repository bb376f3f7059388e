import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, signal

import fcverse
from fcverse.analyses.confound.traces import frame_errors
from fcverse.core.errors import InputError
from fcverse.methods.eiv import lines as eiv
from fcverse.methods.eiv.error_of_mean import error_of_mean
from fcverse.methods.signals.recording import FD, Recording


def points(seed, x_error=0.5, y_error=0.8, n=200):
    rng = np.random.default_rng(seed)
    true = rng.normal(5, 2, n)
    return true + x_error * rng.normal(size=n), 1 - 1.5 * true + y_error * rng.normal(size=n)


@given(st.integers(0, 10**6), st.floats(0.1, 1.5), st.floats(0.3, 3))
def test_constant_errors_give_deming_regression(seed, x_error, y_error):
    x, y = points(seed, x_error, y_error)
    (xx, xy), (_, yy) = np.cov(x, y)
    ratio = (y_error / x_error) ** 2
    slope = (yy - ratio * xx + np.sqrt((yy - ratio * xx) ** 2 + 4 * ratio * xy**2)) / (2 * xy)
    line = fcverse.fit_eiv(x, y, x_error, y_error)
    assert line.converged
    assert (line.slope, line.intercept) == pytest.approx((slope, y.mean() - slope * x.mean()), abs=1e-6)


def test_a_planted_slope_is_found_where_least_squares_shrinks_it():
    x, y = points(0, 1.5, n=20_000)
    assert fcverse.fit_eiv(x, y, 1.5, 0.8).slope == pytest.approx(-1.5, abs=0.02)
    assert eiv.least_squares(x, y).slope == pytest.approx(-1.5 * 4 / (4 + 1.5**2), abs=0.02)


@pytest.mark.parametrize("unit", [1e-10, 1e12])
def test_the_unit_of_the_outcome_does_not_matter(unit):
    x, y = points(0)
    scaled = fcverse.fit_eiv(x, unit * y, 0.5, unit * 0.8)
    assert scaled.converged
    assert scaled.slope / unit == pytest.approx(fcverse.fit_eiv(x, y, 0.5, 0.8).slope, rel=1e-5)


def test_the_comparison_fits_equal_other_routes():
    x, y = points(1)
    rng = np.random.default_rng(1)
    (x_error, y_error), sites = rng.uniform(0.2, 1.5, (2, 200)), rng.integers(4, size=200)
    best = optimize.least_squares(
        lambda p: (y - p[1] - p[0] * x) / np.hypot(y_error, p[0] * x_error), [-1, 0], xtol=1e-14, ftol=1e-14
    ).x
    assert eiv.fit_orthogonal(x, y, x_error, y_error).slope == pytest.approx(best[0], rel=1e-6)
    weighted = np.polyfit(x, y, 1, w=1 / y_error)[0]
    assert eiv.least_squares(x, y, y_error**-2).slope == pytest.approx(weighted)
    assert fcverse.fit_eiv(x, y, 0, y_error).slope == pytest.approx(weighted)
    with_dummies = np.linalg.lstsq(np.column_stack([x, np.eye(4)[sites]]), y)[0][0]
    assert eiv.fit_within_sites(x, y, sites).slope == pytest.approx(with_dummies)


def test_a_fit_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(eiv, "MAX_ITERATIONS", 2)
    assert not fcverse.fit_eiv(*points(0), 0.5, 0.8).converged


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2, 3], [1, 2], 1, 1), "shapes"),
        (([1, 2, 3], [1, np.nan, 2], 1, 1), r"y\[1\] is missing"),
        (([1, 2, 3], [1, 3, 2], [1, 1], 1), "x_error has shape"),
        (([1, 2, 3], [1, 3, 2], 1, [1, 1, -1]), r"y_error\[2\] is negative"),
        (([1, 2, 3], [1, 3, 2], 0, [1, 0, 1]), "Point 1 has no error"),
        (([2, 2, 2], [1, 3, 2], 1, 1), "constant"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        fcverse.fit_eiv(*arguments)


@pytest.mark.parametrize("lag_one", [0, 0.5, 0.8])
def test_the_error_of_a_mean_allows_for_autocorrelation(lag_one):
    shocks = np.random.default_rng(0).exponential(size=(1500, 400))
    traces = signal.lfilter([1], [1, -lag_one], shocks)[:, 100:]
    errors = np.array([error_of_mean(trace) for trace in traces])
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(traces.mean(axis=1).std(), rel=0.12)


def test_several_scans_give_the_error_of_their_mean_and_none_gives_no_error():
    trace = np.random.default_rng(0).exponential(size=100)
    recordings = {"full": np.r_[0, trace], "short": trace[:10], "flat": np.full(100, 0.1)}
    errors = frame_errors(
        [["full"], ["full"] * 4, [], ["short"], ["flat"]], lambda name: Recording({FD: recordings[name]})
    )
    np.testing.assert_allclose(errors, error_of_mean(trace) * np.array([1, 0.5, np.nan, np.nan, np.nan]))
