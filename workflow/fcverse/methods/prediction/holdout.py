"""Trains on some subjects and predicts the others. Choosing edges and using them are separate steps."""

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.prediction.model import (
    NEGLIGIBLE,
    Predictions,
    basis,
    critical_r,
    inverse_norms,
    residuals,
    slopes,
)

Signs = NDArray[np.int8]
"""versions x edges: 1 for an edge of the positive set, -1 for one of the negative set, else 0."""


class Holdout:
    """One training set. `edges` is edges x subjects, and outcomes are versions x subjects."""

    def __init__(self, edges: Floats, covariates: Floats, train: Bools, threshold: float) -> None:
        self.edges, self.train = np.ascontiguousarray(edges), train
        self.adjusts = covariates.shape[1] > 0
        self.span = basis(covariates[train])
        self.critical = critical_r(threshold, train.sum() - self.span.shape[1] - 1)
        self.scales = inverse_norms(residuals(edges[:, train], self.span))

        everyone = basis(covariates)
        inverse = np.linalg.pinv(everyone[train], rcond=NEGLIGIBLE**0.5)
        self.carry = (everyone @ inverse @ self.span).T
        """The columns of `span`, continued to all subjects."""
        unseen = everyone - everyone @ (inverse @ everyone[train])
        self.tested = ~train & (np.vecdot(unseen, unseen) < NEGLIGIBLE)
        """Held-out subjects, but for those with a site or category that training lacks."""

    def select(self, outcomes: Floats) -> Signs:
        """The edges whose partial correlation with the outcome, in training, passes the threshold."""
        left = residuals(outcomes[:, self.train], self.span)
        r = (left * inverse_norms(left)[:, None]) @ self.edges.compress(self.train, axis=1).T
        r *= self.scales
        return (r > self.critical).view(np.int8) - (r < -self.critical).view(np.int8)

    def fit(self, outcomes: Floats, signs: Signs, allowed: Ints) -> tuple[Floats, Floats, Ints]:
        """Slopes (models x 2 x versions), sums (2 x versions x subjects) and sizes of the allowed, chosen edges."""
        sums, sizes = np.zeros((2, *outcomes.shape)), np.zeros((2, len(outcomes)), np.int64)
        _sum_chosen(self.edges, signs, allowed, sums, sizes)
        x, y, o = (residuals(values[:, self.train], self.span) for values in (*sums, outcomes))
        return slopes(*(np.vecdot(*pair) for pair in ((x, x), (y, y), (x, y), (x, o), (y, o)))), sums, sizes

    def predict(self, outcomes: Floats, signs: Signs, allowed: Ints) -> Predictions:
        """Predictions for the tested subjects, and NaN for the rest."""
        fitted, sums, sizes = self.fit(outcomes, signs, allowed)
        observed = self._adjusted(outcomes)
        both = np.concatenate([observed[None], (fitted[..., None] * self._adjusted(sums)).sum(axis=1)])
        if not self.adjusts:
            both += outcomes[:, self.train].mean(axis=1, keepdims=True)
        both[..., ~self.tested] = np.nan
        return Predictions(both[0], both[1:], sizes[..., None] * self.tested)

    def _adjusted(self, values: Floats) -> Floats:
        return values - (values[..., self.train] @ self.span) @ self.carry


def join(first: Predictions, second: Predictions) -> Predictions:
    """The predictions of two halves as one set."""
    in_first = ~np.isnan(first.observed[0])
    return Predictions(
        np.where(in_first, first.observed, second.observed),
        np.where(in_first, first.predicted, second.predicted),
        first.sizes + second.sizes,
    )


@kernel()
def _sum_chosen(edges: Floats, signs: Signs, allowed: Ints, sums: Floats, sizes: Ints) -> None:
    for v in range(len(signs)):
        for e in allowed:
            if signs[v, e]:
                side = int(signs[v, e] < 0)
                sizes[side, v] += 1
                total, row = sums[side, v], edges[e]
                for i in range(len(row)):
                    total[i] += row[i]
