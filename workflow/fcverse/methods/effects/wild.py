"""The wild bootstrap of a robust t, for all draws and many features at once.

A draw flips the signs of the residuals of the model without the variable, and fits the whole model again. Each subject
keeps the size of their own residual, so groups keep their unequal variances, which a permutation would mix.

No draw is really refitted. With v the flipped residuals, H the hat matrix and W = scores' scores, the variance is
v'(I - H) W (I - H) v. Its part v'Wv is the same in every draw, because W joins only relatives, who flip together. The
rest is a sum of (q'v)(g'v) over the columns q of the model's basis, so each column costs two matrix products. A site's
q and g are 0 outside the site, so all sites together cost as much as one covariate.
"""

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Floats, Ints
from fcverse.methods.effects.robust import RobustModel
from fcverse.stats.linear import NEGLIGIBLE, directions, indicators, leverage, orthonormal, residual, sum_squares

Singles = NDArray[np.float32]
"""Single precision halves the time, and its error is far below that of a finite number of draws."""


class WildBootstrap:
    """`signs` is draws x rows. `sites` numbers the rows' sites, if the nuisance terms have an intercept for each."""

    def __init__(self, model: RobustModel, signs: Floats, sites: Ints | None) -> None:
        self.model, self.draws = model, len(signs)
        self.inflation = np.maximum(1 - leverage(model.nuisance), NEGLIGIBLE)[:, None] ** -0.5
        local = np.empty((len(model.basis), 0)) if sites is None else indicators(sites)
        local /= np.sqrt(local.sum(axis=0))
        shared = np.column_stack([model.direction, orthonormal(residual(model.nuisance, local))])
        on_local, on_shared = (model.scores.T @ (model.scores @ columns) for columns in (local, shared))
        partners = 2 * residual(on_shared, local) - shared @ (shared.T @ on_shared)
        partners = np.hstack([partners, on_local + residual(on_local, local)])
        whole = signs.astype(np.float32)
        self.terms: list[tuple[Ints | slice, Singles, Singles]] = []
        for pair in np.stack([np.hstack([shared, local]).T, partners.T], axis=2):
            used = np.flatnonzero(pair.any(axis=1))
            rows = used if 2 * len(used) < len(pair) else slice(None)
            self.terms.append((rows, whole[:, rows], pair[rows, :, None].astype(np.float32)))

    def t(self, values: Floats) -> Singles:
        """Draws x features, from rows x features. A feature that cannot be tested has 0."""
        errors = np.nan_to_num(directions(values, self.model.nuisance), copy=False) * self.inflation
        whole = sum_squares(self.model.scores @ errors).astype(np.float32)
        single, width = errors.astype(np.float32)[:, None], values.shape[1]
        products = (signs @ (pair * single[rows]).reshape(len(pair), -1) for rows, signs, pair in self.terms)
        first = next(products)
        slope, variance = first[:, :width], whole - first[:, :width] * first[:, width:]
        for product in products:
            variance -= product[:, :width] * product[:, width:]
        np.maximum(variance, 1e-6 * whole + 1e-30, out=variance)
        return slope / np.sqrt(variance, out=variance)
