"""Connectivity for notebooks, on plain arrays, by the same code that the workflow runs."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fcverse.core.arrays import Bools, Floats
from fcverse.core.errors import Infeasible, InputError
from fcverse.core.returned import name_of
from fcverse.core.source import load
from fcverse.methods.connectivity.estimate import MIN_FRAMES, estimate, fit_cohort
from fcverse.methods.connectivity.own import as_estimator
from fcverse.methods.connectivity.registry import ESTIMATORS, EstimatorOptions
from fcverse.methods.connectivity.scan import CLASSIC_BAND, Scan

MAX_PARCELS = 10_000


def estimate_fc(
    series: ArrayLike | Sequence[ArrayLike],
    estimator: str | Callable[..., ArrayLike],
    tr: float | None = None,
    band: tuple[float, float] | None = None,
    *,
    subjects: Sequence[object] | None = None,
    **options: Any,
) -> Floats:
    """Frames x parcels to a symmetric N x N matrix with a zero diagonal. The series are not filtered.

    A list of series gives a stack, scans x N x N, and what the estimator shares between scans is fitted on that list.
    `subjects` then names each scan's subject, for `group_shrinkage`; by default each scan is its own.
    Spectral estimators need `tr` in seconds, and average over `band` in Hz (by default 0.009-0.08).
    `estimator` may be a function from frames x parcels to N x N. It gets `options`, and `tr` if it has that argument.
    Raises InputError for input to fix, and Infeasible for series that cannot give this estimator.
    """
    if callable(estimator):
        common = {key: options.pop(key) for key in EstimatorOptions.model_fields if key in options}
        name, function = name_of(estimator), as_estimator(estimator)
        level = ESTIMATORS.resolve("pearson", **common)  # which has the common options and no others
        options |= level.options
    else:
        level = ESTIMATORS.resolve(estimator, **options)
        name, function, options = estimator, load(level.entry.function), dict(level.options)
    if level.entry.spectral:
        tr, band = _timing(name, tr, CLASSIC_BAND if band is None else band)
    elif band is not None:
        raise InputError(f"{name} has no use for `band`, and estimate_fc does not filter. Filter the series first.")
    many = _is_stack(series)
    given: Any = series if many else [series]
    arrays = [_series(one, f"series[{index}]" if many else "series") for index, one in enumerate(given)]
    if len(widths := sorted({array.shape[1] for array in arrays})) > 1:
        raise InputError(f"The series have {widths} columns; each must be frames x parcels, with the same parcels.")
    names = range(len(arrays)) if subjects is None else subjects
    if len(names) != len(arrays):
        raise InputError(f"Found {len(names)} subjects for {len(arrays)} series; give one for each.")
    scans = [Scan(one, tr or np.nan, band or CLASSIC_BAND, str(who)) for one, who in zip(arrays, names, strict=True)]
    fit = fit_cohort(level.entry.fit, scans, options)
    stack = np.empty((len(scans), widths[0], widths[0]))
    for index, scan in enumerate(scans):
        try:
            stack[index] = estimate(function, scan, options, fit).matrix
        except Infeasible as reason:
            raise Infeasible(f"series[{index}]: {reason}" if many else str(reason)) from None
    return stack if many else stack[0]


def _is_stack(series: Any) -> bool:
    if isinstance(series, list | tuple):
        return len(series) > 0 and np.asarray(series[0], dtype=object).ndim == 2
    return getattr(series, "ndim", 0) == 3 and len(series) > 0


def _timing(estimator: str, tr: Any, band: Any) -> tuple[float, tuple[float, float]]:
    if not isinstance(tr, Real) or not 0 < float(tr) < np.inf:
        raise InputError(f"{estimator} needs `tr`, the seconds between frames, such as tr=0.72; found {tr!r}.")
    try:
        low, high = np.asarray(band, dtype=np.float64).tolist()
        ordered = 0 <= low < high
    except (TypeError, ValueError):
        ordered = False
    if not ordered:
        raise InputError(f"`band` must be (low, high) in Hz with 0 <= low < high; found {band!r}.")
    if low >= (nyquist := 0.5 / float(tr)):
        raise InputError(
            f"The band {low:g}-{high:g} Hz lies above the Nyquist frequency, {nyquist:.3g} Hz. Is tr={tr} in seconds?"
        )
    return float(tr), (low, high)


def _series(given: Any, name: str) -> Floats:
    if np.ma.is_masked(given):
        raise InputError(f"{name} has masked values. Drop those parcels or frames first.")
    try:
        array = np.asarray(given)
        array = array.astype(np.float64, casting="unsafe" if array.dtype == object else "same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of real numbers, frames x parcels.") from None
    if array.ndim != 2 or len(array) < MIN_FRAMES or not 2 <= array.shape[1] <= MAX_PARCELS:
        raise InputError(
            f"{name} has shape {array.shape}; expected frames x parcels, with at least {MIN_FRAMES} frames "
            f"and 2 to {MAX_PARCELS:,} parcels."
        )
    _refuse(~np.isfinite(array).all(axis=0), f"{name} has NaN or infinite values", "parcels or frames")
    _refuse(np.ptp(array, axis=0) == 0, f"{name} is constant", "parcels")
    return array


def _refuse(bad: Bools, problem: str, what: str) -> None:
    if columns := np.flatnonzero(bad).tolist():
        shown = ", ".join(map(str, columns[:10])) + ", ..." * (len(columns) > 10)
        raise InputError(f"{problem} in column{'s' * (len(columns) > 1)} {shown} (from 0). Drop those {what} first.")
