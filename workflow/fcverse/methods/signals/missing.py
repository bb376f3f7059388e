"""Frames and parcels that hold no data, and which parcels and scans to give up for them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Bools, Floats

MOST_FOR_A_SUBJECT = 0.2
"""The largest share of the parcels that is given up to keep one subject."""


def filled_frames(series: NDArray[np.floating]) -> Bools:
    """The frames that an earlier tool censored by writing NaN, 0 or each parcel's mean in all parcels."""
    known = np.isfinite(series)
    filled = ~known.any(axis=1)
    whole = known[~filled].all(axis=0)
    data = (series if whole.all() else series[:, whole]).astype(np.float64)
    if (~filled).sum() < 4 or not (varying := np.ptp(data[~filled], axis=0) > 0).any():
        return filled
    data = data if varying.all() else data[:, varying]
    parcels = data.shape[1]
    if parcels >= 4:
        # No two frames of a real scan are the same, whatever became of the filling afterwards.
        _, kind, times = np.unique(
            (data * np.sqrt(np.arange(2, parcels + 2))).sum(1), return_inverse=True, return_counts=True
        )
        repeated = times[kind] > 1
        if (data[~filled & ~repeated] % 1).any():
            filled |= repeated
    filled |= ~data.any(axis=1) | ((np.ptp(data, axis=1) == 0) & (parcels >= 4))
    if (~filled).sum() >= 4:
        filled[~filled] = _at_the_mean(data[~filled] if filled.any() else data)
    return filled


def _at_the_mean(data: Floats) -> Bools:
    """A spike regressor leaves its frame at the mean: exactly, or nearly where the regressor was itself filtered.

    Nearly is believed only of many parcels with their baselines, as HALFpipe writes them. The quiet frames of a
    standardised series come as close.
    """
    parcels, mean = data.shape[1], data.mean(axis=0)
    centred = data - mean
    spread = np.maximum(np.sqrt(np.einsum("tp,tp->p", centred, centred) / len(data)), 1e-300)
    found = np.abs(centred / spread).max(axis=1) < min(0.04, 10 ** (-9 / parcels))
    if parcels >= 30 and np.median(np.abs(mean) / spread) > 3:
        steps = np.maximum(np.diff(data, axis=0).std(axis=0), 1e-300)
        size = (centred / steps).std(axis=1)
        found |= (size < 0.2 * np.quantile(size, 0.75)) & (np.abs(centred / steps).mean(axis=1) < 0.15)
    return found


def blank_filled_frames(series: NDArray[np.floating]) -> NDArray[np.floating]:
    """The series with NaN in those frames, which is how the later steps know a frame that the source censored."""
    filled = filled_frames(series)
    return np.where(filled[:, None], np.nan, series) if filled.any() else series


def blank_frames(series: NDArray[np.floating]) -> Bools:
    """The frames that are NaN throughout."""
    blank = np.isnan(series[:, 0])
    blank[blank] = np.isnan(series[blank]).all(axis=1)
    return blank


def missing_parcels(series: NDArray[np.floating]) -> Bools:
    """The parcels that are constant, or not finite somewhere, in the frames that are not blank."""
    data = series[~blank_frames(series)]
    return ~np.isfinite(data).all(axis=0) | (data == data[:1]).all(axis=0)


def keep_most(gaps: Bools, subjects: Sequence[str]) -> tuple[Bools, Bools]:
    """Which scans and which parcels to keep, so that no kept scan misses a kept parcel. `gaps` is scans x parcels.

    Whichever scan or parcel closes the most gaps for its worth goes first, until none is left. Then whatever can
    come back does. A subject with two scans is lost to reliability with either, so each is worth the whole subject.
    """
    counts = Counter(subjects)
    # Standard errors go as 1 / sqrt(n), so one subject more or less moves them by a multiple of n ** -1.5.
    subject = min(MOST_FOR_A_SUBJECT, 16 * max(len(counts), 1) ** -1.5)
    worth = np.array([subject / max(counts[one] - 1, 1) for one in subjects])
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
    scans = ~gaps[:, parcels].any(axis=1)
    return scans, ~gaps[scans].any(axis=0)
