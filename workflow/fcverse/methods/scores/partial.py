"""The partial correlation of many features with motion, in one acquisition, and its significance."""

import numpy as np
from scipy.special import betainc, betaincinv

from fcverse.core.arrays import Floats, Ints
from fcverse.core.errors import Infeasible
from fcverse.methods.scores.features import slices
from fcverse.stats.linear import is_rounding, residual, sum_squares

ALPHA = 0.05
MIN_DF = 2


class Partial:
    """Partial r is the cosine between two residuals, so all features take one matrix product."""

    def __init__(self, motion: Floats, basis: Floats) -> None:
        self.basis = basis
        self.df = len(motion) - basis.shape[1] - 1
        if self.df < MIN_DF:
            least = basis.shape[1] + 1 + MIN_DF
            raise Infeasible(f"too few subjects: {len(motion)}, where QC-FC with these covariates needs {least}")
        self.motion = self.directions(motion[:, None])[:, 0]
        if np.isnan(self.motion[0]):
            raise Infeasible("motion is constant, or follows from the covariates")

    def directions(self, values: Floats) -> Floats:
        """Residuals of unit length; NaN for a feature that the covariates leave nothing of."""
        rest = residual(values, self.basis)
        squares = sum_squares(rest)
        return rest / np.sqrt(np.where(is_rounding(squares, values), np.nan, squares))

    def r(self, values: Floats) -> Floats:
        return np.clip(self.motion @ self.directions(values), -1, 1)

    def permuted_median_abs_r(self, values: Floats, permutations: Ints) -> Floats:
        """The median |r| over features for each permutation of residual motion, which is then residualised again.

        Single precision halves the time, and its error is far below that of a finite number of permutations.
        """
        features: np.ndarray = np.empty(values.shape, dtype=np.float32)
        for columns in slices(values.shape[1], len(values)):
            features[:, columns] = self.directions(values[:, columns])
        features = np.compress(np.isfinite(features[0]), features, axis=1)
        motions = self.directions(self.motion[permutations].T).T.astype(np.float32)
        count, medians = features.shape[1], np.full(len(motions), np.nan)
        step = max(64, 2**18 // max(count, 1))
        for start in range(0, len(motions) if count else 0, step):
            size = np.abs(motions[start : start + step] @ features)
            size.partition(count // 2, axis=1)
            upper = size[:, count // 2]
            medians[start : start + step] = upper if count % 2 else (upper + size[:, : count // 2].max(axis=1)) / 2
        return medians


def p_value(r: Floats, df: Floats | Ints | int) -> Floats:
    """Two-sided. Under the null, 1 - r^2 follows Beta(df/2, 1/2)."""
    return betainc(df / 2, 0.5, 1 - np.square(r))


def null_abs_r(p: float, df: Ints) -> Floats:
    """The |r| that chance exceeds with probability p."""
    distinct = np.flatnonzero(np.bincount(df))
    return np.sqrt(1 - betaincinv(distinct / 2, 0.5, p))[np.searchsorted(distinct, df)]


def significant_shares(r: Floats, df: Ints) -> tuple[float, float]:
    """The share with p < 0.05, and the share that Benjamini and Hochberg's rule keeps, which is among those."""
    passed = np.abs(r) > null_abs_r(ALPHA, df)
    p = np.sort(p_value(r[passed], df[passed]))
    kept = np.flatnonzero(p <= ALPHA * np.arange(1, len(p) + 1) / len(r))
    return len(p) / len(r), float(kept[-1] + 1) / len(r) if kept.size else 0.0
