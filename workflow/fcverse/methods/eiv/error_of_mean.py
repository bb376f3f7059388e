"""The standard error of the mean of a trace, such as FD per frame."""

import numpy as np

from fcverse.core.arrays import Floats

MIN_FRAMES = 20


def error_of_mean(values: Floats) -> float:
    """The standard error of the mean of an autocorrelated series; NaN if it is too short or constant.

    The autocovariances are summed in pairs, up to the first pair that is not positive (Geyer 1992). Taking out the
    mean lowers each by about the variance sought, which the divisor makes up for. The error is never put below that
    of independent frames.
    """
    n = len(values)
    if n < MIN_FRAMES or values.min() == values.max():
        return np.nan
    power = np.abs(np.fft.rfft(values - values.mean(), 2 * n)) ** 2
    covariances = np.fft.irfft(power)[: n // 8 * 2] / n
    pairs = covariances.reshape(-1, 2).sum(axis=1)
    used = int(np.argmax(np.append(pairs, 0) <= 0))
    variance = (2 * pairs[:used].sum() - covariances[0]) / (n - max(4 * used - 1, 1))
    return float(np.sqrt(max(variance, covariances[0] / (n - 1))))
