"""Puts unlike statistics on one scale, so that the largest of each draw corrects for having looked at them all."""

import numpy as np
from numpy.typing import ArrayLike

from fcverse.core.arrays import Floats
from fcverse.stats.permutations import share_at_least


def extremity(null: Floats, observed: ArrayLike | None = None) -> Floats:
    """Minus the number of draws that reach each observed value, or each draw's own: a scale on which more is rarer.

    The largest extremity is the smallest p of Westfall and Young (1993). Among many statistics, many draws are the
    first of one, and that tie would put a floor under the p value. So the distance from the mean draw breaks ties.
    """
    values = null if observed is None else np.asarray(observed, np.float64)
    distance = (values - null.mean()) / (null.std() or 1)
    return np.arctan(distance) / 4 - np.round(len(null) * share_at_least(null, values))


def p_value(null: Floats, observed: ArrayLike | None = None) -> Floats:
    """Of each observed value, or of the first draw. NaN stays NaN."""
    values = null[0] if observed is None else np.asarray(observed, np.float64)
    return np.where(np.isnan(values), np.nan, share_at_least(null, np.minimum(values, null.max())))
