"""Counts the degrees of freedom of a series: the frequencies in a band at which it holds signal."""

import numpy as np

from fcverse.core.arrays import Bools, Floats

REFERENCE_BAND = (0.02, 0.07)
"""In Hz. Every common filter passes this range."""
FLOOR = 1e-3
"""Power below this share of the median in the reference band has been filtered out."""


def holds_signal(series: Floats, tr: float) -> Bools:
    """For each FFT bin, whether the mean Hann periodogram of the standardised parcels is above the floor."""
    frames = len(series)
    tapered = np.subtract(series.T, series.mean(axis=0)[:, None], order="C")
    variance = np.einsum("pt,pt->p", tapered, tapered)
    tapered *= np.hanning(frames + 1)[:-1]
    spectrum = np.fft.rfft(tapered)
    weight = np.divide(1, variance, out=np.zeros_like(variance), where=variance > 0)
    power = weight @ (spectrum.real**2 + spectrum.imag**2)
    frequencies = np.fft.rfftfreq(frames, tr)
    reference = power[(frequencies >= REFERENCE_BAND[0]) & (frequencies <= REFERENCE_BAND[1])]
    return power > FLOOR * np.median(reference if reference.size else power)
