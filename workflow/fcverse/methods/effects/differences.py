"""Tests differences between effects that were estimated in the same subjects."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from fcverse.core.arrays import Floats
from fcverse.stats.permutations import share_at_least

DRAWS = 2000
SAME = 1e-7
"""A difference with a smaller standard error is one between two pipelines that are equal but for rounding."""


@dataclass(frozen=True)
class Differences:
    ci_low: Floats
    ci_high: Floats
    p: Floats
    p_fwe: Floats


def jackknife_tests(difference: Floats, changes: Floats, df: Floats, random: np.random.Generator) -> Differences:
    """`changes` is differences x families: how leaving out each family changes each difference.

    The differences are correlated as their changes are. Sums of the changes with normal weights have that correlation,
    and the largest of each draw gives the family-wise p. Each t is first turned into the z with the same p.
    """
    error = np.linalg.norm(changes, axis=1)
    scale = np.divide(1, error, out=np.zeros_like(error), where=error > SAME)
    p, margin = 2 * stdtr(df, -np.abs(difference) * scale), stdtrit(df, 0.975) * error
    weights, largest = random.standard_normal((changes.shape[1], DRAWS), np.float32), np.zeros(DRAWS)
    for rows in np.array_split(np.arange(len(p)), len(p) // 500 + 1):
        unit = (changes[rows] * scale[rows, None]).astype(np.float32)
        largest = np.maximum(largest, np.abs(unit @ weights).max(axis=0))
    p_fwe = share_at_least(np.append(largest, np.inf), -ndtri(p / 2))
    return Differences(difference - margin, difference + margin, p, np.clip(p_fwe, p, p * len(p)))
