"""Chooses the frames to leave out, and bridges them so that they cannot leak through a filter."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fcverse.core.arrays import Bools, Floats
from fcverse.core.errors import Infeasible, InputError
from fcverse.methods.signals.options import THRESHOLDS, DenoiseOptions
from fcverse.methods.signals.recording import FD, NON_STEADY, SOURCE_CENSORED, Recording


@dataclass(frozen=True)
class Cut:
    """The part of a scan to use, counted in kept frames. It is cut out first, as if the scan had been that short."""

    minutes: float | None = None
    """Only the first so many."""
    half: Literal[1, 2] | None = None
    """Only the first or the second half, of those minutes if they are given."""

    def window(self, kept: Bools, tr: float) -> slice:
        """The frames from the first to the last that is used. Raises Infeasible when the scan is too short."""
        places, start, stop = np.flatnonzero(kept), 0, len(kept)
        if self.minutes is not None:
            if (count := max(round(60 * self.minutes / tr), 1)) > len(places):
                raise Infeasible(f"{len(places) * tr / 60:.3g} minutes are kept, and {self.minutes:g} are asked for")
            if count < len(places):
                places, stop = places[:count], places[count - 1] + 1
        if self.half and (count := len(places) // 2):
            start, stop = (start, places[count - 1] + 1) if self.half == 1 else (places[-count], stop)
        return slice(int(start), int(stop))


WHOLE = Cut()


def frames_above(recording: Recording | None, name: str, threshold: float, option: str) -> Bools:
    """Where a trace exceeds the threshold that `option` sets."""
    if recording is None or (trace := recording.trace(name)) is None:
        fix = "`confounds_path`, `motion_path` or `fd_path`" if name == FD else "a `confounds_path` with that column"
        raise InputError(f"`{option}` needs {name} for each frame, which this scan lacks. Give it {fix}.")
    return trace > threshold


def surviving_frames(recording: Recording | None, frames: int, options: DenoiseOptions, unsettled: int = 0) -> Bools:
    """The frames that neither the source nor the denoising options censor. The first `unsettled` are not steady."""
    above = [frames_above(recording, THRESHOLDS[option], limit, option) for option, limit in options.thresholds.items()]
    censored = np.zeros(frames, dtype=bool)
    if above:
        censored |= np.all(above, axis=0) if options.censor_rule == "and" else np.any(above, axis=0)
    if options.censor_non_steady:
        censored[:unsettled] = True
    if recording is not None:
        censored |= recording.flag(SOURCE_CENSORED)
        if options.censor_non_steady:
            censored |= recording.flag(NON_STEADY)
    return ~censored


def first_survivors(surviving: Bools, count: int | None) -> Bools:
    """The first `count` surviving frames, or all of them. Raises Infeasible when there are too few."""
    if count is None:
        return surviving
    if surviving.sum() < count:
        raise Infeasible(f"{surviving.sum()} of {len(surviving)} frames survive, and `keep_frames` asks for {count}")
    return surviving & (np.cumsum(surviving) <= count)


def interpolate(series: Floats, surviving: Bools, max_spline_gap: int | None) -> Floats:
    """Bridge the other frames: short gaps by a cubic spline, longer ones by a line. Ends hold the nearest value.

    A spline carries the noisy slope at the edge of a gap far into it, and a filter spreads that over kept frames.
    """
    if surviving.all():
        return series
    known, unknown = np.flatnonzero(surviving), np.flatnonzero(~surviving)
    following = np.searchsorted(known, unknown)
    before, after = known[np.maximum(following - 1, 0)], known[np.minimum(following, len(known) - 1)]
    share = (unknown - before) / np.maximum(after - before, 1)
    bridged = series.copy()
    bridged[unknown] = series[before] + share[:, None] * (series[after] - series[before])
    gap = after - before - 1
    curved = unknown[(gap > 0) & (gap <= (len(series) if max_spline_gap is None else max_spline_gap))]
    if curved.size:
        from scipy.interpolate import make_interp_spline

        bridged[curved] = make_interp_spline(known, series[known], k=3, check_finite=False)(curved)
    return bridged
