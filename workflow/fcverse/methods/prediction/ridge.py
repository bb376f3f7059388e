"""Ridge regression on all edges, with unpenalised covariates, and a penalty that each training set chooses.

It needs only the products of the subjects' edges. For one penalty, let R = I - H turn outcomes into residuals. Leaving
out the family g gives it the error pinv(R_gg) (R y)_g, and turns R into R - R_.g pinv(R_gg) R_g. for the rest. So
leaving out one family to tune, inside leaving out another to test, takes no refit.
"""

import numpy as np
from scipy.sparse import csr_array

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.methods.prediction.accuracy import Predictions
from fcverse.stats.linear import NEGLIGIBLE, sum_squares

RIDGE_MODELS = ("ridge",)
PENALTIES = np.logspace(2, -2, 9)
"""In units of a subject's mean sum of squared edges. They suit edges that explain from 1% to 99% of an outcome."""
_BLOCK_VALUES = 2**21


class Ridge:
    """One set of subjects. `basis` spans their intercept and covariates. Outcomes are versions x subjects."""

    def __init__(self, gram: Floats, basis: Floats, families: Ints, n_edges: int) -> None:
        free = np.linalg.qr(basis, mode="complete")[0][:, basis.shape[1] :]
        strengths, turn = np.linalg.eigh(free.T @ gram @ free)
        varies = strengths.sum() > NEGLIGIBLE * np.trace(gram)
        self.strengths, self.vectors = np.maximum(strengths, 0) * varies, free @ turn
        self.n_edges = n_edges if varies else 0
        self.penalties = PENALTIES * (self.strengths.mean() if varies else 1)

        _, self.family, sizes = np.unique(families, return_inverse=True, return_counts=True)
        self.members = csr_array((np.ones(len(families)), (self.family, np.arange(len(families)))))
        order = np.argsort(self.family, kind="stable")
        self.seats = [order[sizes[self.family[order]] == size].reshape(-1, size) for size in np.unique(sizes)]
        """For each size of family, families x members."""

    def fit(self, outcomes: Floats) -> tuple[Floats, Floats]:
        """A weight per subject, and the errors from leaving out each family, under the penalty with the least.

        The weights of the edges are the sum of the subjects' edges times theirs.
        """
        least = np.full(len(outcomes), np.inf)
        weights, errors = np.zeros((2, *outcomes.T.shape))
        for penalty in self.penalties:
            maker = self._residual_maker(penalty)
            residuals = maker @ outcomes.T
            left_out = self._within_families(maker) @ residuals
            loss = sum_squares(left_out)
            np.divide(residuals, penalty, out=weights, where=loss < least)
            np.copyto(errors, left_out, where=loss < least)
            np.minimum(least, loss, out=least)
        return weights.T, errors.T

    def leave_out(self, outcomes: Floats) -> Predictions:
        """Each family is predicted from the others, which choose the penalty by leaving out one of theirs at a time."""
        least = np.full((self.members.shape[0], len(outcomes)), np.inf)
        errors = np.zeros(outcomes.T.shape)
        for penalty in self.penalties:
            maker = self._residual_maker(penalty)
            inverse, residuals = self._within_families(maker), maker @ outcomes.T
            left_out = inverse @ residuals
            loss = self._inner_loss(maker, inverse @ maker, residuals, left_out)
            np.copyto(errors, left_out, where=(loss < least)[self.family])
            np.minimum(least, loss, out=least)
        return self.predictions(outcomes, errors.T)

    def predictions(self, outcomes: Floats, errors: Floats) -> Predictions:
        """From the errors of left-out families. Whoever has a site or category that the others lack is NaN."""
        maker = self.vectors @ self.vectors.T
        inverse = self._within_families(maker)
        known: Bools = np.abs((inverse * maker).sum(axis=1) - 1) < NEGLIGIBLE**0.5
        observed = np.where(known, outcomes @ maker @ inverse, np.nan)
        return Predictions(observed, (observed - errors)[None], np.broadcast_to(self.n_edges, (1, *outcomes.shape)))

    def _residual_maker(self, penalty: float) -> Floats:
        half = self.vectors * np.sqrt(penalty / (self.strengths + penalty))
        return half @ half.T

    def _within_families(self, maker: Floats) -> csr_array:
        """The pseudo-inverse of each family's own block."""
        pairs = [np.broadcast_arrays(seats[:, :, None], seats[:, None]) for seats in self.seats]
        parts = [(_inverse(maker[row, column], 1), row, column) for row, column in pairs]
        values, rows, columns = (np.concatenate(part, axis=None) for part in zip(*parts, strict=True))
        return csr_array((values, (rows, columns)), maker.shape)

    def _inner_loss(self, maker: Floats, solved: Floats, residuals: Floats, errors: Floats) -> Floats:
        """Families x versions: without the family g, the summed squared errors from leaving out each other family h.

        With c the residuals, e the errors and B_gh the block of h once g is gone, that is the sum over h of
        |pinv(B_gh) (c_h - R_hg e_g)|^2. Multiplied out, each of its three terms is one matrix product.
        """
        loss, cross = np.zeros((self.members.shape[0], residuals.shape[1])), np.zeros(maker.shape)
        for alike in self.seats:
            step = max(_BLOCK_VALUES // (max(residuals.shape) * alike.shape[1] ** 2), 1)
            for seats in np.split(alike, range(step, len(alike), step)):
                row, column = seats[:, :, None], seats[:, None]
                lost = self.members @ (maker[:, row] * solved[:, column]).reshape(len(maker), -1)
                own = maker[row, column]
                squared = _inverse(own - lost.reshape(-1, *own.shape), 2)
                loss += squared.reshape(len(loss), -1) @ (residuals[row] * residuals[column]).reshape(own.size, -1)
                cross[:, seats] = np.einsum("ihj,ihjk->ihk", maker[:, seats], squared[self.family])
        relatives = (self.members.T @ self.members) * (cross @ maker)
        return loss + self.members @ (errors * (relatives @ errors - 2 * cross @ residuals))


def _inverse(blocks: Floats, power: int) -> Floats:
    """A power of the pseudo-inverse of symmetric matrices whose eigenvalues lie between 0 and 1."""
    if blocks.shape[-1] == 1:
        return np.where(blocks > NEGLIGIBLE, blocks, np.inf) ** -power
    values, vectors = np.linalg.eigh(blocks)
    return (vectors / np.where(values > NEGLIGIBLE, values, np.inf)[..., None, :] ** power) @ vectors.mT
