"""Counts the degrees of freedom of a series: the frequencies in a band at which it holds signal."""

import numpy as np

from fcverse.core.arrays import Bools, Floats

REFERENCE_BAND = (0.02, 0.07)
"""In Hz. Every common filter passes this range."""
FLOOR = 1e-3
"""Power below this share of the median in the reference band has been filtered out."""
ROUNDS = 4


def holds_signal(series: Floats, tr: float, unknown: Bools | None = None) -> Bools:
    """For each FFT bin, whether the mean Hann periodogram of the standardised parcels is above the floor.

    The values at `unknown` frames are only a first guess. Any bridge puts power where a filter had left none, so they
    are replaced, a few times over, by the values that add least to the frequencies that have least.
    """
    frames = len(series)
    tapered = np.subtract(series.T, series.mean(axis=0)[:, None], order="C")
    variance = np.einsum("pt,pt->p", tapered, tapered)
    tapered *= np.hanning(frames + 1)[:-1]
    weight = np.divide(1, variance, out=np.zeros_like(variance), where=variance > 0)
    frequencies = np.fft.rfftfreq(frames, tr)
    reference = (frequencies >= REFERENCE_BAND[0]) & (frequencies <= REFERENCE_BAND[1])
    gaps = np.flatnonzero([] if unknown is None else unknown)
    found = []
    for rounds_left in range(ROUNDS if gaps.size else 0, -1, -1):
        spectrum = np.fft.rfft(tapered)
        power = weight @ (spectrum.real**2 + spectrum.imag**2)
        floor = FLOOR * np.median(power[reference] if reference.any() else power)
        found.append(power > floor)
        if not (rounds_left and floor > 0):
            break
        cost = 1 / (np.convolve(np.pad(power, 1, "edge"), np.ones(3) / 3, "valid") + floor / 100)
        coupling = np.fft.irfft(cost, frames)[np.abs(gaps[:, None] - gaps)]
        tapered[:, gaps] -= np.linalg.solve(coupling, np.fft.irfft(spectrum * cost, frames)[:, gaps].T).T
    # Two free values can empty any one bin, so fewer empty bins than that show no filter.
    return found[-1] if 2 * np.sum(~found[-1][1:]) > len(gaps) else found[0]
