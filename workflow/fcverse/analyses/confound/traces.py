"""The standard error of a scan's mean FD, from its FD per frame."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.methods.eiv.error_of_mean import error_of_mean
from fcverse.methods.signals.recording import FD, Recording

Source = TypeVar("Source")


def frame_errors(scans: Sequence[Sequence[Source]], load: Callable[[Source], Recording | None]) -> Floats:
    """For each subject, the standard error of its mean FD over scans; NaN if it has none, or one is unusable."""
    errors = np.full(len(scans), np.nan)
    for row, names in enumerate(scans):
        traces = [trace for recording in map(load, names) if recording and (trace := recording.trace(FD)) is not None]
        if traces:
            each = [error_of_mean(trace[1:] if trace[0] == 0 else trace) for trace in traces]  # frame 1 has no FD
            errors[row] = np.linalg.norm(each) / len(each)
    return errors
