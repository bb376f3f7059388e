"""What scan length and sites leave of a variable, for hypotheses and prediction alike."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from fcverse.core.arrays import Bools, Floats, Ints, Texts
from fcverse.core.errors import Infeasible
from fcverse.stats.linear import NEGLIGIBLE, residual

LENGTH = "scan length"
"""Mutual information, coherence and absolute values rise with 1/dof, but not in proportion. So where there are more
than two lengths, its logarithm enters too."""
LEFT_BY_LENGTH = 0.1
"""Length all but determines a variable if it leaves less than this share of what the other terms left of it."""


class FollowsLength(Infeasible):
    """No adjustment can tell the variable from scan length."""

    def __init__(self, variable: str) -> None:
        super().__init__(f"scan length all but determines {variable}, so the scans must first be cut to one length")


def unusual_lengths(dof: Floats, strata: Ints, tolerance: float) -> Bools:
    """The scans that make lengths unequal within a stratum, such as a site. The model takes out all between strata.

    Lengths are unequal where their range exceeds the share `tolerance` of their median.
    """
    if not np.isfinite(dof).all() or np.ptp(dof) <= tolerance * dof.min():
        return np.zeros(len(dof), bool)
    by_stratum = pd.Series(dof).groupby(strata)
    low, middle, high = (by_stratum.transform(name).to_numpy() for name in ("min", "median", "max"))
    return (high - low > tolerance * middle) & (np.abs(dof - middle) > tolerance * middle / 2)


def differ_at_all(extents: Iterable[Floats], strata: Ints) -> bool:
    """Whether the scans of any stratum differ in one of these, such as their frames. Their dof may differ without."""
    return any(unusual_lengths(values, strata, 0).any() for values in extents)


def follows_length(variable: Floats, without_length: Floats, with_length: Floats) -> bool:
    """Whether length all but determines the variable, given orthonormal bases of the nuisance terms."""
    return _share_of_length(variable, without_length, with_length) > 1 - LEFT_BY_LENGTH


def goes_with_length(variable: Floats, without_length: Floats, with_length: Floats) -> bool:
    """Whether their correlation is beyond two standard errors. A few frames then suffice for a false finding."""
    return _share_of_length(variable, without_length, with_length) * (len(variable) - without_length.shape[1]) > 4


def _share_of_length(variable: Floats, without_length: Floats, with_length: Floats) -> float:
    before, after = (np.sum(residual(variable, basis) ** 2) for basis in (without_length, with_length))
    return float(1 - after / before) if before > NEGLIGIBLE * (variable @ variable) else 0.0


def comparable(variable: Floats | Texts, strata: Floats | Texts | Ints) -> Bools:
    """The rows whose stratum holds more than one value of the variable. The model fits the others' value exactly."""
    _, first, stratum = np.unique(strata, return_index=True, return_inverse=True)
    return np.isin(stratum, stratum[variable != variable[first][stratum]])
