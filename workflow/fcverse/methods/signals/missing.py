"""Frames and parcels that hold no data, and which parcels and scans to give up for them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Bools, Floats

PROBES = 64
"""At most so many parcels show whether a frame was filled in."""
MOST_FOR_A_SUBJECT = 0.2
"""The largest share of the parcels that is given up to keep one subject."""


def blank_codes(series: NDArray[np.floating]) -> NDArray[np.floating]:
    """The series with NaN for a code such as -999, where it lies ten ranges or more from the parcel's other values."""
    size = np.abs(series)
    if not (coded := (size == 999) | (size == 9999 if series.itemsize > 2 else False)).any():
        return series
    rest = np.where(coded, np.nan, series.astype(np.float64))
    low, high = np.fmin.reduce(rest, axis=0), np.fmax.reduce(rest, axis=0)
    return np.where(coded & ~(np.abs(series - low) < 10 * (high - low)), np.nan, series)


def blank_filled_frames(series: NDArray[np.floating], spikes_regressed: bool = False) -> NDArray[np.floating]:
    """The series with NaN in the frames that an earlier tool censored by writing 0 or each parcel's mean in them.

    NaN throughout is how the later steps know such a frame.
    """
    frames = np.flatnonzero(~blank_frames(series))
    data = series[:, :: -(-series.shape[1] // PROBES)][frames].astype(np.float64)
    if len(data) < 4 or not (data := data[:, data.max(axis=0) > data.min(axis=0)]).size:
        return series
    filled = np.count_nonzero(data, axis=1) == 0
    if data.shape[1] >= 4:
        # Unless they are whole numbers, no two real frames are the same, nor all parcels in one.
        code = (data * np.sqrt(np.arange(data.shape[1]) + 2)).sum(axis=1)
        _, kind, times = np.unique(code, return_inverse=True, return_counts=True)
        flat = (times[kind] > 1) | (data == data[:, :1]).all(axis=1)
        if flat.any() and (data[~flat] % 1).any():
            filled |= flat
    if (~filled).sum() >= 4:
        filled[~filled] = _at_the_mean(data[~filled], spikes_regressed)
    if filled.any():
        series = series.copy()
        series[frames[filled]] = np.nan
    return series


def _at_the_mean(data: Floats, expected: bool) -> Bools:
    """A spike regressor leaves its frame at the mean: exactly, or nearly where the regressor was itself filtered.

    ICA cleaning leaves the odd frame as near. So nearly counts only where many parcels kept their baselines, as in
    HALFpipe's files, and only where it is `expected` or happens twice.
    """
    parcels, mean = data.shape[1], data.mean(axis=0)
    centred = data - mean
    spread = np.maximum(np.sqrt(np.einsum("tp,tp->p", centred, centred) / len(data)), 1e-300)
    exactly = (np.abs(centred) < min(0.04, 10 ** (-8 / parcels)) * spread).all(axis=1)
    if parcels < 30 or not (expected or np.mean(np.abs(mean) > 3 * spread) > 0.5):
        return exactly
    # Measured in steps from frame to frame, the middle of a drift is not near the mean. Where the global signal
    # crosses its mean, parcels still differ as much as ever.
    steps = centred / np.maximum(np.abs(np.diff(data, axis=0)).mean(axis=0), 1e-300)
    apart = steps.std(axis=1)
    nearly = (np.abs(steps).mean(axis=1) < 0.15) & (apart < 0.2 * np.quantile(apart, 0.75))
    return exactly | nearly if expected or nearly.sum() > 1 else exactly


def blank_frames(series: NDArray[np.floating]) -> Bools:
    """The frames that are NaN throughout."""
    blank = np.isnan(series[:, 0])
    blank[blank] = np.isnan(series[blank]).all(axis=1)
    return blank


def missing_parcels(series: NDArray[np.floating]) -> Bools:
    """The parcels that are constant, or not finite somewhere, in the frames that are not blank."""
    data = series[~blank] if (blank := blank_frames(series)).any() else series
    return ~np.isfinite(data).all(axis=0) | (data == data[:1]).all(axis=0)


def missing_nodes(matrix: NDArray[np.floating]) -> Bools:
    """Of a connectivity matrix, few parcels that between them have every missing edge."""
    gaps, missing = np.isnan(matrix), np.zeros(len(matrix), dtype=bool)
    counts = gaps.sum(axis=0)
    while counts.max() > 0:
        worst = counts.argmax()
        counts -= gaps[worst]
        missing[worst], counts[worst] = True, 0
    return missing


def keep_most(gaps: Bools, subjects: Sequence[str], variants: Sequence[str] | None = None) -> tuple[Bools, Bools]:
    """Which scans and which parcels to keep, so that no kept scan misses a kept parcel. `gaps` is scans x parcels.

    Whichever scan or parcel closes the most gaps for its worth goes first, until none is left. Then whatever can
    come back does. A subject with two scans is lost to reliability with either, so each is worth the whole subject.
    That holds in each variant, since pipelines are compared on the subjects that they share.
    """
    groups = list(zip(subjects, variants or [""] * len(subjects), strict=True))
    counts = Counter(groups)
    # Standard errors go as 1 / sqrt(n), so one subject more or less moves them by a multiple of n ** -1.5.
    subject = min(MOST_FOR_A_SUBJECT, 16 * max(len(set(subjects)), 1) ** -1.5)
    worth = np.array([subject / max(counts[group] - 1, 1) for group in groups])
    scans, parcels = np.ones(gaps.shape[0], dtype=bool), np.ones(gaps.shape[1], dtype=bool)
    of_scan, of_parcel = gaps.sum(axis=1), worth @ gaps
    while of_scan.any():
        scan, parcel = of_scan.argmax(), of_parcel.argmax()
        if of_scan[scan] / parcels.sum() > of_parcel[parcel] / scans.mean():
            scans[scan], of_scan[scan] = False, 0
            of_parcel -= worth[scan] * (gaps[scan] & parcels)
        else:
            parcels[parcel], of_parcel[parcel] = False, 0
            of_scan -= gaps[:, parcel] & scans
    scans = gaps[:, parcels].sum(axis=1) == 0
    return scans, gaps[scans].sum(axis=0) == 0
