"""What every validation shares: the selection threshold, the three linear models and their accuracy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from fcverse.core.arrays import Floats, Ints

MODELS = ("positive", "negative", "both")
NEGLIGIBLE = 1e-10
"""A sum of squares that falls to this share of what it was is rounding error."""


@dataclass(frozen=True)
class Predictions:
    """Held-out predictions of several versions of an outcome. A subject who cannot be predicted is NaN."""

    observed: Floats
    """versions x subjects, less the covariates' effect as the training set estimates it."""
    predicted: Floats
    """models x versions x subjects."""
    sizes: Ints
    """2 x versions x subjects: how many positive and negative edges each prediction used."""

    def edges_used(self) -> Ints:
        """models x versions x subjects."""
        return np.concatenate([self.sizes, self.sizes.sum(axis=0, keepdims=True)])

    def accuracy(self) -> Floats:
        """Pearson r of observed and predicted, models x versions. NaN for a model that never had an edge."""
        known = ~np.isnan(self.observed[0])
        if known.sum() < 3:
            return np.full(self.predicted.shape[:2], np.nan)
        r = correlate(self.observed[:, known], self.predicted[..., known])
        return np.where(self.edges_used()[..., known].any(axis=-1), r, np.nan)


def correlate(first: Floats, second: Floats) -> Floats:
    """Pearson r along the last axis; NaN where either is constant."""
    first, second = (values - values.mean(axis=-1, keepdims=True) for values in (first, second))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.vecdot(first, second) / np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))


def critical_r(threshold: float, df: ArrayLike) -> Floats:
    """The |r| above which the two-sided p is below the threshold. With no degree of freedom, none is."""
    t = stdtrit(np.maximum(df, 1), threshold / 2)
    return np.where(np.less(df, 1), 2.0, np.abs(t) / np.sqrt(np.maximum(df, 1) + t**2))


def basis(covariates: Floats) -> Floats:
    """Orthonormal columns that span the intercept and the covariates, of which some may be redundant."""
    centred = covariates - covariates.mean(axis=0)
    centred = centred[:, np.ptp(covariates, axis=0) > 0]
    design = np.column_stack([np.ones(len(centred)), centred])
    vectors, values, _ = np.linalg.svd(design / np.linalg.norm(design, axis=0), full_matrices=False)
    return vectors[:, values**2 > NEGLIGIBLE]


def residuals(values: Floats, span: Floats) -> Floats:
    """Each row less its projection on the orthonormal columns of `span`. A row that they explain becomes 0."""
    left = np.subtract(values, values.mean(axis=-1, keepdims=True), order="C")
    spread = np.vecdot(left, left)
    left -= (left @ span) @ span.T
    left[(np.vecdot(left, left) <= NEGLIGIBLE * spread) | (np.ptp(values, axis=-1) == 0)] = 0
    return left


def inverse_norms(rows: Floats) -> Floats:
    """1 / the length of each row, and 0 for a row of zeros, which then correlates with nothing."""
    norms = np.sqrt(np.vecdot(rows, rows))
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)


def slopes(xx: Floats, yy: Floats, xy: Floats, xo: Floats, yo: Floats) -> Floats:
    """Least-squares slopes of the outcome o on the sums X and Y, from their centred products: models x 2 x ...

    An empty set has zero products and gets slope 0, so `both` is then the model of the other set.
    """
    zero = np.zeros_like(xx)
    x_alone = np.divide(xo, xx, out=zero.copy(), where=xx > 0)
    y_alone = np.divide(yo, yy, out=zero.copy(), where=yy > 0)
    determinant = xx * yy - xy**2
    distinct = determinant > NEGLIGIBLE * xx * yy
    x_joint = np.divide(xo * yy - yo * xy, determinant, out=x_alone.copy(), where=distinct)
    y_joint = np.divide(yo * xx - xo * xy, determinant, out=np.where(xx > 0, 0, y_alone), where=distinct)
    return np.array([[x_alone, zero], [zero, y_alone], [x_joint, y_joint]])
