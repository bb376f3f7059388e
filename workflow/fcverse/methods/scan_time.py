"""Foretells reliability for other lengths of scan and numbers of sessions.

The ratio of noise to signal, 1/ICC - 1, is fitted as a + b/T over the lengths T that were observed. `b` is the noise
that a longer scan averages away, and `a` what differs between repeats however long they are. The mean of k sessions
divides both by k. Spearman and Brown's formula is this with a = 0, and so promises too much.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from fcverse.core.arrays import Floats
from fcverse.stats.resampling import jackknife_error

LEAST_ICC = 0.02
"""Below this at any length, 1/ICC is too wild to fit."""


@dataclass(frozen=True)
class Forecast:
    a: float
    b: float
    free: Floats
    """`a` and `b` where they may be negative: 2 x (the whole sample, then the sample without each unit)."""

    @classmethod
    def fit(cls, minutes: Floats, icc: Floats, left_out: Floats) -> Self:
        """From the ICC at each length, and lengths x units: the same without each subject or family."""
        ratios = 1 / np.column_stack([icc, left_out]).clip(LEAST_ICC / 2, 1) - 1
        free = np.linalg.lstsq(np.column_stack([np.ones(len(minutes)), 1 / minutes]), ratios, rcond=None)[0]
        (a, b), whole = free[:, 0], ratios[:, 0]
        if b < 0:  # neither is a variance if it is negative
            a, b = whole.mean(), 0.0
        elif a < 0:
            a, b = 0.0, (whole / minutes).sum() / (minutes**-2.0).sum()
        return cls(float(a), float(b), free)

    def icc(self, minutes: float, sessions: int = 1) -> float:
        return 1 / (1 + (self.a + self.b / minutes) / sessions)

    def interval(self, minutes: float, sessions: int = 1) -> tuple[float, float]:
        """At 95%: a t interval on the ratio, from leaving out one unit at a time.

        The ratio's error grows with the ratio itself, so each end is widened to the error that it would have there.
        As for an ICC, heavy tails leave the standard error about half the usual degrees of freedom.
        """
        whole, *left_out = self.free[0] + self.free[1] / minutes
        reach = stdtrit((len(left_out) - 1) / 2, 0.975) * jackknife_error(np.array(left_out))
        level = 1 + max(whole, 0)
        high = level / max(1 - reach / level, 1e-9) - 1
        low = min(whole, level / (1 + reach / level) - 1)
        estimate = self.icc(minutes, sessions)
        return min(1 / (1 + high / sessions), estimate), max(1 / (1 + max(low, 0) / sessions), estimate)

    def minutes_for(self, target: float) -> float:
        """Of one session; NaN if no length reaches the target."""
        room = 1 / target - 1 - self.a
        return self.b / room if room > 0 else math.nan

    def sessions_for(self, target: float, minutes: float) -> int:
        return max(math.ceil((self.a + self.b / minutes) / (1 / target - 1) - 1e-9), 1)


def subjects_needed(icc: float, correlation: float, power: float) -> int:
    """To detect a true correlation at a two-sided 5%, which is seen as that correlation x sqrt(ICC)."""
    return math.ceil(((ndtri(0.975) + ndtri(power)) / math.atanh(correlation * math.sqrt(icc))) ** 2 + 3)
