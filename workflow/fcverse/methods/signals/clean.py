"""Denoises and filters one scan.

Censored frames are bridged first, so that a spike cannot ring through the filter. Data and confounds are then
detrended and filtered alike, so that regression cannot put back frequencies that the filter took out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Bools, Floats
from fcverse.core.errors import Infeasible
from fcverse.core.seeds import generator
from fcverse.methods.signals.bands import Band, band_bins, unfit_reason
from fcverse.methods.signals.censoring import first_survivors, interpolate, surviving_frames
from fcverse.methods.signals.confounds import regressors
from fcverse.methods.signals.filtering import filter_series
from fcverse.methods.signals.freedom import holds_signal
from fcverse.methods.signals.recording import SOURCE_CENSORED, Recording, fit_recording

MIN_FRAMES = 4
ROUNDING = 1e-10
"""Variation below this share of a trace's size is rounding error."""


@dataclass(frozen=True)
class Cleaned:
    """A scan that is ready for an estimator."""

    series: Floats
    """Frames x parcels, with censored frames interpolated. Under `keep_frames` it ends at the last kept frame."""
    kept: Bools
    """For each row of `series`, whether a time-domain estimator may use it."""
    dof: float
    n_regressors: int
    global_signal: str
    """Where it came from: "column" or "parcel mean"; "" without global signal regression."""


def clean_scan(
    series: NDArray[np.floating],
    tr: float,
    recording: Recording | None,
    denoise_options: Mapping[str, Any],
    band: Band,
    seed_name: str,
) -> Cleaned:
    """Interpolate censored frames, detrend, filter, and regress confounds on the kept frames.

    `series` is frames x parcels with no missing parcel. Raises Infeasible when too little of the scan is left, and
    InputError when the recording does not fit the series or lacks what the options need.
    """
    options = denoise_options
    supplied = data = np.asarray(series, dtype=np.float64)
    if recording is not None:
        recording = fit_recording(recording, len(supplied))
        if recording.frames > len(supplied):
            data = np.zeros((recording.frames, supplied.shape[1]))
            data[~recording.flag(SOURCE_CENSORED)] = supplied
    frames = len(data)
    if reason := unfit_reason(band, frames, tr):
        raise Infeasible(reason)

    surviving = surviving_frames(recording, frames, options)
    kept = first_survivors(surviving, options["keep_frames"])
    n_kept = int(kept.sum())
    if n_kept < MIN_FRAMES:
        raise Infeasible(f"{n_kept} of {frames} frames are kept, and at least {MIN_FRAMES} are needed")
    data = interpolate(data, surviving, options["max_spline_gap"])
    if not np.isfinite(data).all():
        raise Infeasible(f"{(~np.isfinite(data)).any(axis=0).sum()} parcel(s) have missing values in kept frames")
    confounds, global_signal = regressors(recording, options, data.mean(axis=1))
    if confounds.size:
        confounds = _standardise(interpolate(confounds, surviving, options["max_spline_gap"]))
    n_regressors = confounds.shape[1]

    signal = holds_signal(data, tr)
    if not surviving.all() and len(supplied) == frames and np.isfinite(supplied).all():
        signal &= holds_signal(supplied, tr)  # interpolation spreads power to frequencies that the scan never had
    bins = band_bins(band, frames, tr)
    n_bins = int(signal[bins.start : bins.stop].sum())
    dof = 2 * n_bins * n_kept / frames - n_regressors
    if dof <= 0 or n_kept <= n_regressors + 1:
        raise Infeasible(
            f"no degrees of freedom are left: {n_bins} frequencies of the band hold signal, "
            f"{n_kept} of {frames} frames are kept, and there are {n_regressors} regressors"
        )

    size = np.abs(data[kept.argmax()]) + np.ptp(data, axis=0)
    data = filter_series(_detrend(data) if options["detrend"] else data, tr, band)
    if n_regressors:
        confounds = filter_series(_detrend(confounds) if options["detrend"] else confounds, tr, band)
        data = _regress(data, confounds, kept)
    if (flat := np.ptp(data if kept.all() else data[kept], axis=0) <= ROUNDING * size).any():
        raise Infeasible(f"{flat.sum()} parcel(s) are constant over the kept frames once cleaned")
    if options["keep_frames"] is not None:
        end = np.flatnonzero(kept)[-1] + 1
        data, kept = data[:end], kept[:end]
    if options["randomise_phase"]:
        data = _randomise_phase(data, generator("randomise_phase", seed_name))
    return Cleaned(data, kept, dof, n_regressors, global_signal)


def _standardise(confounds: Floats) -> Floats:
    """Centred columns of unit length, less the constant ones. Scaling after the filter would blow up its leavings."""
    centred = confounds - confounds.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    varying = lengths > ROUNDING * np.linalg.norm(confounds, axis=0)
    return centred[:, varying] / lengths[varying]


def _detrend(series: Floats) -> Floats:
    ramp = np.arange(len(series)) - (len(series) - 1) / 2
    centred = series - series.mean(axis=0)
    centred -= np.outer(ramp, ramp @ centred / (ramp @ ramp))
    return centred


def _regress(series: Floats, confounds: Floats, kept: Bools) -> Floats:
    """Fit an intercept and the confounds on the kept frames, and subtract the fit from all frames."""
    series = series - series[kept].mean(axis=0)
    confounds = confounds - confounds[kept].mean(axis=0)
    left, strengths, right = np.linalg.svd(confounds[kept], full_matrices=False)
    real = strengths > ROUNDING
    basis = confounds @ (right[real].T / strengths[real])
    series -= basis @ (left[:, real].T @ series[kept])
    return series


def _randomise_phase(series: Floats, random: np.random.Generator) -> Floats:
    """Each parcel keeps its mean and its power spectrum, and loses any relation to the others."""
    spectrum = np.fft.rfft(series, axis=0)
    turns = np.exp(2j * np.pi * random.random(spectrum.shape))
    turns[0] = 1
    if len(series) % 2 == 0:
        turns[-1] = np.sign(turns[-1].real)
    return np.fft.irfft(spectrum * turns, len(series), axis=0)
