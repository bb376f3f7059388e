"""Coherence, and mutual information in frequency, from Welch spectra.

Each series is transformed once. At one frequency, a parcel is a vector of its 8 or so segments' Fourier coefficients,
and the coherence of two parcels is the squared modulus of the inner product of their unit vectors.
"""

from collections.abc import Iterator

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.methods.connectivity.scan import Estimate, Scan

MIN_FRAMES = 18
"""Gives segments of 4 frames."""
BLOCK = 16
"""Frequencies handled at once. A product of this many factors, each at least the machine epsilon, cannot underflow."""
ON_EDGE = 1e-9
"""A bin this close to an edge of the band, in bins, lies on it."""


def coherence(scan: Scan) -> Estimate:
    """The mean over low < f < high of |Sxy|^2 / (Sxx Syy).

    |sum_k x_k y_k*|^2 is the inner product of the Hermitian matrices x x* and y y*. Adding the real (symmetric) and
    imaginary (antisymmetric) parts of each keeps that product, so the sum over frequencies is one real Gram matrix.
    """
    frames, parcels = scan.series.shape
    size = 2 * frames - 2 + frames % 2
    bins = _bins(scan, size, closed=False)
    total = np.zeros((parcels, parcels))
    for units in _unit_spectra(scan.series, bins / size):
        turned = np.stack([units[0] - units[1], units[0] + units[1]])
        features = np.einsum("cfkn,cfln->fkln", units, turned).reshape(-1, parcels)
        total += features.T @ features
    return Estimate(np.clip(total / len(bins), 0, 1))


def mi_frequency(scan: Scan) -> Estimate:
    """sqrt(1 - exp(m / pi)), where m is the mean over low <= f <= high of ln(1 - coherence)."""
    frames, parcels = scan.series.shape
    bins = _bins(scan, frames, closed=True)
    total = np.zeros((parcels, parcels))
    for units in _unit_spectra(scan.series, bins / frames):
        product = np.ones((parcels, parcels))
        for unit in units[0] + 1j * units[1]:
            cross = unit.conj().T @ unit
            product *= np.maximum(1 - cross.real**2 - cross.imag**2, np.finfo(float).eps)
        total += np.log(product)
    return Estimate(np.sqrt(-np.expm1(total / len(bins) / np.pi)))


def _bins(scan: Scan, size: int, closed: bool) -> Floats:
    """The bins of a transform of `size` points that lie in the band."""
    if len(scan.series) < MIN_FRAMES:
        raise Infeasible(f"{len(scan.series)} frames are too few for Welch spectra, which need {MIN_FRAMES}")
    low, high = np.multiply(scan.band, size * scan.tr)
    margin = ON_EDGE if closed else -ON_EDGE
    bins = np.arange(size // 2 + 1.0)
    bins = bins[(bins >= low - margin) & (bins <= high + margin)]
    if not len(bins):
        raise Infeasible(
            f"{len(scan.series)} frames at TR {scan.tr:g} s have no frequency in {scan.band[0]:g}-{scan.band[1]:g} Hz"
        )
    return bins


def _unit_spectra(series: Floats, frequencies: Floats) -> Iterator[Floats]:
    """Blocks of (real, imaginary) x frequencies (in cycles a frame) x segments x parcels, of norm 1 over segments."""
    length = int(len(series) / 4.5)
    starts = np.arange(0, len(series) - length + 1, length - length // 2)
    segments = (series - series.mean(axis=0))[np.arange(length)[:, None] + starts].reshape(length, -1)
    for first in range(0, len(frequencies), BLOCK):
        phases = 2 * np.pi * np.outer(frequencies[first : first + BLOCK], np.arange(length))
        waves = np.concatenate([np.cos(phases), -np.sin(phases)]) * np.hamming(length)
        spectra = (waves @ segments).reshape(2, len(phases), len(starts), -1)
        norms = np.sqrt(np.einsum("cfkn,cfkn->fn", spectra, spectra))[:, None]
        if not norms.all():
            raise Infeasible("a parcel has no power at a frequency of the band")
        yield spectra / norms
