"""The standard error of a scan's mean FD, from its FD per frame."""

from collections.abc import Callable, Sequence

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.methods.signals.recording import FD, Recording

MIN_FRAMES = 20


def frame_errors(scans: Sequence[Sequence[str]], load: Callable[[str], Recording | None]) -> Floats:
    """For each subject, the standard error of its mean FD over scans; NaN if it has none, or one is unusable."""
    errors = np.full(len(scans), np.nan)
    for row, names in enumerate(scans):
        traces = [trace for recording in map(load, names) if recording and (trace := recording.trace(FD)) is not None]
        if traces:
            each = [error_of_mean(trace[1:] if trace[0] == 0 else trace) for trace in traces]  # frame 1 has no FD
            errors[row] = np.linalg.norm(each) / len(each)
    return errors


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
