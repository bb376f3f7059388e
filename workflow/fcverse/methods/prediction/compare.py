"""Whether two accuracies measured on the same subjects differ.

Held-out predictions are not independent: each subject is scored, and also helps to train the models that predict the
others. A weak model gains as much from the one as from the other, so the standard error from leaving out one subject
or family at a time is doubled. With no skill at all, chance lies in the training, which only the null versions
repeat. So the standard error is at least the spread of the difference over those.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from fcverse.core.arrays import Floats, Ints
from fcverse.stats.resampling import jackknife_error

MIN_VERSIONS = 19
MIN_FAMILIES = 5


@dataclass(frozen=True)
class AccuracyDifference:
    """Both p values are two-sided, and neither is corrected."""

    r: float
    r_other: float
    ci_low: float
    ci_high: float
    """Of r less r_other."""
    p: float
    n_subjects: int
    paper_test: str
    paper_statistic: float
    paper_p: float
    """Williams's t (1959) or Steiger's Z (1980), as in Tomasi and Volkow 2023. They take predictions as independent."""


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


def compare(first: Floats, second: Floats, families: Ints, by_chance: Floats) -> AccuracyDifference:
    """Each is splits x 2 x subjects, observed then predicted, with NaN for a subject that it lacks.

    `by_chance` is 2 x null versions: the r of each when there is nothing to predict.
    Every correlation is a mean over the splits. The paper's test is Williams's when both have the same observed values,
    else Steiger's. There is no test with under four subjects in common, or when the two predictions are the same.
    """
    joined = np.concatenate([first, second], axis=1)
    splits = [values[:, ~np.isnan(values).any(axis=0)] for values in joined]
    shared = all(np.allclose(v[0], v[2], rtol=0, atol=1e-9 * np.ptp(v[0])) for v in splits if v.size)
    test, n = "williams" if shared else "steiger", max(values.shape[1] for values in splits)
    usable = [place for place, values in enumerate(splits) if values.shape[1] >= 4 and np.ptp(values, axis=1).all()]
    if not usable:
        return AccuracyDifference(np.nan, np.nan, np.nan, np.nan, np.nan, n, test, np.nan, np.nan)
    r = np.mean([np.corrcoef(splits[place]) for place in usable], axis=0)
    own, other = float(r[0, 1]), float(r[2, 3])
    if min(r[0, 2], abs(r[1, 3])) > 1 - 1e-12 or max(abs(own), abs(other)) > 1 - 1e-12:
        return AccuracyDifference(own, other, np.nan, np.nan, np.nan, n, test, np.nan, np.nan)
    paper = williams(own, r[0, 3], r[1, 3], n) if shared else steiger(r, n)
    left_out = _left_out_differences(joined[usable], families)
    if len(left_out) < MIN_FAMILIES or by_chance.shape[1] < MIN_VERSIONS:
        return AccuracyDifference(own, other, np.nan, np.nan, np.nan, n, test, *paper)
    first_z, second_z = np.arctanh(np.clip(by_chance, -0.999, 0.999))
    chance_error = np.std(first_z - second_z, ddof=1) * (1 - ((own + other) / 2) ** 2)
    error, df = max(2 * float(jackknife_error(left_out)), chance_error), len(left_out) - 1
    margin, p = stdtrit(df, 0.975) * error, float(2 * stdtr(df, -abs(own - other) / error))
    return AccuracyDifference(own, other, own - other - margin, own - other + margin, p, n, test, *paper)


def _left_out_differences(values: Floats, families: Ints) -> Floats:
    """Without each family. `values` is splits x (observed, predicted, the other's observed, predicted) x subjects."""
    known = np.asarray(~np.isnan(values).any(axis=1, keepdims=True))
    order = np.flatnonzero(known.any(axis=(0, 1)))
    order = order[np.argsort(families[order], kind="stable")]
    starts = np.unique(families[order], return_index=True)[1]

    def without_each(terms: Floats) -> Floats:
        sums = np.add.reduceat(terms[..., order], starts, axis=-1)
        return sums.sum(axis=-1, keepdims=True) - sums

    values = np.where(known, values - values.mean(axis=-1, keepdims=True, where=known), 0)
    size, sums = without_each(known.astype(np.float64)), without_each(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = np.sqrt(without_each(values**2) - sums**2 / size)
        products = without_each(values[:, ::2] * values[:, 1::2]) - sums[:, ::2] * sums[:, 1::2] / size
        own, other = np.nan_to_num(products / (spread[:, ::2] * spread[:, 1::2]), posinf=0, neginf=0).mean(axis=0)
    return np.asarray(own - other)
