"""Whether two accuracies measured on the same subjects differ (Williams 1959; Steiger 1980)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtr

from fcverse.core.arrays import Floats


@dataclass(frozen=True)
class AccuracyDifference:
    """The statistic is Williams's t, with n - 3 degrees of freedom, or Steiger's Z. The p value is two-sided."""

    test: str
    r: float
    r_other: float
    statistic: float
    p: float
    n_subjects: int


def williams(r12: float, r13: float, r23: float, n: int) -> tuple[float, float]:
    """t and p for r12 against r13, which share variable 1."""
    determinant = 1 - r12**2 - r13**2 - r23**2 + 2 * r12 * r13 * r23
    variance = 2 * determinant * (n - 1) / (n - 3) + ((r12 + r13) / 2) ** 2 * (1 - r23) ** 3
    t = (r12 - r13) * np.sqrt((n - 1) * (1 + r23) / variance)
    return float(t), float(2 * stdtr(n - 3, -abs(t)))


def steiger(r: Floats, n: int) -> tuple[float, float]:
    """Z and p for r12 against r34, given the 4 x 4 correlation matrix."""
    (_, r12, r13, r14), (_, _, r23, r24), (_, _, _, r34), _ = r
    m = (r12 + r34) / 2
    twice_covariance = (
        (r13 - m * r23) * (r24 - m * r23)
        + (r14 - m * r13) * (r23 - m * r13)
        + (r13 - m * r14) * (r24 - m * r14)
        + (r14 - m * r24) * (r23 - m * r24)
    )
    z = (np.arctanh(r12) - np.arctanh(r34)) * np.sqrt((n - 3) / (2 - twice_covariance / (1 - m**2) ** 2))
    return float(z), float(2 * ndtr(-abs(z)))


def compare(first: Floats, second: Floats) -> AccuracyDifference:
    """Each is splits x 2 x subjects, observed then predicted, with NaN for a subject that it lacks.

    Every correlation is a mean over the splits. The test is Williams's when both have the same observed values, else
    Steiger's. Statistic and p are NaN with under four subjects in common, or when the two predictions are the same.
    """
    splits = [values[:, ~np.isnan(values).any(axis=0)] for values in np.concatenate([first, second], axis=1)]
    shared = all(np.allclose(v[0], v[2], rtol=0, atol=1e-9 * np.ptp(v[0])) for v in splits if v.size)
    test, n = "williams" if shared else "steiger", max(values.shape[1] for values in splits)
    usable = [np.corrcoef(values) for values in splits if values.shape[1] >= 4 and np.ptp(values, axis=1).all()]
    if not usable:
        return AccuracyDifference(test, np.nan, np.nan, np.nan, np.nan, n)
    r = np.mean(usable, axis=0)
    if min(r[0, 2], abs(r[1, 3])) > 1 - 1e-12 or max(abs(r[0, 1]), abs(r[2, 3])) > 1 - 1e-12:
        statistic, p = np.nan, np.nan
    else:
        statistic, p = williams(r[0, 1], r[0, 3], r[1, 3], n) if shared else steiger(r, n)
    return AccuracyDifference(test, float(r[0, 1]), float(r[2, 3]), statistic, p, n)
