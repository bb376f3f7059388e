"""Morlet wavelet coherence, as Grinsted's toolbox defines it, averaged over time and a band.

The smoother is a sum of Wx Wy* with positive weights, over nine scales and a Gaussian window of time. So at one time
and scale, the smoothed cross-spectra of all pairs are one Gram matrix. Wx Wy* and the coherence both vary over about a
scale's width, so the sum inside the smoother and the mean over time each need only a few times per width, which
Gauss's rule supplies. Every scale is used.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, floor, log2

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.methods.connectivity.correlation import standardised
from fcverse.methods.connectivity.quadrature import frame_rule
from fcverse.methods.connectivity.scan import Estimate, Scan

Singles = NDArray[np.float32]

PERIOD_PER_SCALE = 1.03304
SCALE_WEIGHTS = (0.6, 1, 1, 1, 1, 1, 1, 1, 0.6)
SMOOTHER_DENSITY = 1.3
"""Times per scale width in the smoother's sum."""
MEAN_DENSITY = 1.1
"""The least times per scale width in the mean."""
STEEPNESS_DENSITY = 0.6
"""Beside a spike, coherence changes as fast as log power does. The mean then takes this many times per e-fold."""
FEW_SCALES = 12
"""The errors of the scales largely cancel. A band of no more than this many takes its mean twice as densely."""
REACH = 9
"""Scale widths beyond which the Gaussian window is below rounding error."""
NEGLIGIBLE = 1e-6
"""A term of the smoother is left out if it holds under this share of every parcel's smoothed power."""
BLOCK = 32


@dataclass(frozen=True)
class _Terms:
    """Wavelet coefficients at some times and scales, with their weights in a sum over frames."""

    times: Floats
    scales: Floats
    weights: Floats
    coefficients: Singles
    """Terms x (real, imaginary) x parcels."""


def wavelet_coherence(scan: Scan) -> Estimate:
    frames, parcels = scan.series.shape
    scales = 2 * 2 ** (np.arange(round(12 * log2(0.17 * frames)) + 1) / 12)
    hertz = 1 / (PERIOD_PER_SCALE * scales * scan.tr)
    chosen = np.flatnonzero((hertz > scan.band[0]) & (hertz < scan.band[1])).tolist()
    if not chosen:
        raise Infeasible(
            f"{frames} frames at TR {scan.tr:g} s have no wavelet scale in {scan.band[0]:g}-{scan.band[1]:g} Hz"
        )
    spectrum = np.fft.rfft(standardised(scan.series), 2 ** (floor(log2(frames) + 0.4999) + 1), axis=0)

    @lru_cache(maxsize=len(SCALE_WEIGHTS))
    def transform(index: int) -> _Terms:
        return _transform(spectrum, frames, scales[index])

    total = np.zeros((parcels, parcels))
    for centre in chosen:
        around = enumerate(SCALE_WEIGHTS, start=centre - len(SCALE_WEIGHTS) // 2)
        parts = [(transform(index), weight) for index, weight in around if 0 <= index < len(scales)]
        terms = _Terms(
            np.concatenate([part.times for part, _ in parts]),
            np.concatenate([part.scales for part, _ in parts]),
            np.concatenate([part.weights * weight for part, weight in parts]),
            np.concatenate([part.coefficients for part, _ in parts]),
        )
        total += _sum_over_time(terms, frames, scales[centre], care=2 if len(chosen) <= FEW_SCALES else 1)
    return Estimate(np.clip((total + total.T) / (2 * frames * len(chosen)), 0, 1))


def _transform(spectrum: NDArray[np.complex128], frames: int, scale: float) -> _Terms:
    """The transform over sqrt(scale), which is what the smoother takes, at the times of Gauss's rule."""
    times, weights = frame_rule(frames, SMOOTHER_DENSITY / scale)
    radians = np.linspace(0, np.pi, len(spectrum))[1:]
    radians = radians[scale * radians < 6 + REACH]
    filtered = np.exp(-((scale * radians - 6) ** 2) / 2)[:, None] * spectrum[1 : len(radians) + 1] / len(spectrum)
    coefficients = np.empty((len(times), 2, spectrum.shape[1]), np.float32)
    for first in range(0, len(times), BLOCK):
        block = np.exp(1j * np.outer(times[first : first + BLOCK], radians)) @ filtered
        coefficients[first : first + BLOCK] = np.stack([block.real, block.imag], axis=1)
    return _Terms(times, np.full(len(times), scale), weights / scale, coefficients)


def _sum_over_time(terms: _Terms, frames: int, scale: float, care: int) -> Singles:
    """A matrix whose symmetric part is the sum over frames of the squared coherence at one scale.

    With coefficients A + iB, the coherency's real part A'A + B'B is symmetric and its imaginary part A'B - B'A is
    antisymmetric. So the square of their sum, one real product, has the squared modulus as its symmetric part.
    """
    power = np.square(terms.coefficients).sum(axis=1)
    times, _ = frame_rule(frames, MEAN_DENSITY / scale)
    log_power = np.log([smoothed for _, _, smoothed in _windows(terms, power, frames, times)])
    steepness = float((np.abs(np.diff(log_power, axis=0)).max(axis=1) / np.diff(times)).max())
    times, weights = frame_rule(frames, care * max(MEAN_DENSITY / scale, STEEPNESS_DENSITY * steepness))

    parcels = power.shape[1]
    real, imaginary = terms.coefficients[:, 0], terms.coefficients[:, 1]
    turned = np.stack([real + imaginary, imaginary - real], axis=1)
    total = np.zeros((parcels, parcels), np.float32)
    product = np.empty_like(total)
    for (near, window, smoothed), weight in zip(_windows(terms, power, frames, times), weights.tolist(), strict=True):
        matters = window * (power[near] / smoothed).max(axis=1) > NEGLIGIBLE
        kept = near[matters]
        factors = np.sqrt(window[matters])[:, None, None] * (weight**0.25 / np.sqrt(smoothed))
        left, right = terms.coefficients[kept] * factors, turned[kept] * factors
        np.matmul(left.reshape(-1, parcels).T, right.reshape(-1, parcels), out=product)
        total += np.square(product, out=product)
    return total


def _windows(
    terms: _Terms, power: Singles, frames: int, times: Floats
) -> Iterator[tuple[NDArray[np.intp], Singles, Singles]]:
    """For each time: the terms within reach, their weights in the smoother, and each parcel's smoothed power.

    The toolbox smooths by FFT, so the window wraps around at the padded length.
    """
    period = 2 ** ceil(log2(frames))
    laps = round(REACH * terms.scales.max() / period)
    shifts = period * np.arange(-laps, laps + 1)[:, None, None]
    for first in range(0, len(times), BLOCK):
        lags = terms.times - times[first : first + BLOCK, None]
        lags -= period * np.round(lags / period)
        within = np.abs(lags) < REACH * terms.scales
        reached = np.flatnonzero(within.any(axis=0))
        widths = np.minimum(np.abs(lags[:, reached] + shifts) / terms.scales[reached], REACH)
        windows = (np.exp(-(widths**2) / 2).sum(axis=0) * terms.weights[reached]).astype(np.float32)
        for inside, window, smoothed in zip(within[:, reached], windows, windows @ power[reached], strict=True):
            yield reached[inside], window[inside], smoothed
