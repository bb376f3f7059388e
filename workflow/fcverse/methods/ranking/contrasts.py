"""Every cell against every other, in every resample."""

import numpy as np

from fcverse.core.kernels import kernel
from fcverse.methods.ranking.criteria import Singles

SAME = 1e-6
"""Two cells whose difference has a smaller standard error are equal but for rounding."""


@kernel(fastmath=True)
def extremes(deviations: Singles, first: int, scale: Singles, lead: Singles, lag: Singles) -> None:
    """For the cells from `first` on, fill in 1 / standard error of the difference from each rival, and in each
    resample the largest standardised lead and lag of any rival.

    `deviations` is cells x resamples, centred and finite. Rivals come four at a time, so that the running extremes
    are loaded and stored a quarter as often. The last rival fills up the last four, which changes no extreme.
    """
    last, resamples = len(deviations) - 1, deviations.shape[1]
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        one, two, three, four = deviations[a], deviations[b], deviations[c], deviations[d]
        for cell in range(len(scale)):
            own, most, least = deviations[first + cell], lead[cell], lag[cell]
            sa = sb = sc = sd = np.float32(0)
            for draw in range(resamples):
                x = own[draw]
                za, zb, zc, zd = one[draw] - x, two[draw] - x, three[draw] - x, four[draw] - x
                sa, sb, sc, sd = sa + za * za, sb + zb * zb, sc + zc * zc, sd + zd * zd
            sa, sb = _inverse_error(sa, resamples), _inverse_error(sb, resamples)
            sc, sd = _inverse_error(sc, resamples), _inverse_error(sd, resamples)
            scale[cell, a], scale[cell, b], scale[cell, c], scale[cell, d] = sa, sb, sc, sd
            for draw in range(resamples):
                x = own[draw]
                za, zb = (one[draw] - x) * sa, (two[draw] - x) * sb
                zc, zd = (three[draw] - x) * sc, (four[draw] - x) * sd
                most[draw] = max(most[draw], max(max(za, zb), max(zc, zd)))
                least[draw] = max(least[draw], -min(min(za, zb), min(zc, zd)))


@kernel(fastmath=True, inline="always")
def _inverse_error(squares: np.float32, count: int) -> np.float32:
    error = np.sqrt(squares / np.float32(count))
    return np.float32(1) / error if error > SAME else np.float32(0)
