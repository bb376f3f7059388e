"""The effect of one variable on many features, with a standard error that does not assume equal variances.

The standard error is HC3 (MacKinnon and White 1985): the spread of the slopes that leave out one subject at a time.
With families, it leaves out one family at a time.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from fcverse.core.arrays import Floats, Ints
from fcverse.core.errors import Infeasible
from fcverse.stats.design import codes
from fcverse.stats.linear import NEGLIGIBLE, is_rounding, leverage, residual, sum_squares

EffectSize = Literal["d", "dz", "r"]
"""The slope over the residual SD, or over the SD of a difference within subjects; or the partial correlation."""
MIN_DF = 3


@dataclass(frozen=True)
class Estimates:
    """One entry per feature. NaN for one that lacks a value, is constant or follows from the covariates."""

    beta: Floats
    t: Floats
    effect: Floats
    ci_low: Floats
    ci_high: Floats


class RobustModel:
    """feature = variable + nuisance terms, by least squares. `nuisance` is an orthonormal basis. Raises Infeasible."""

    def __init__(self, variable: Floats, nuisance: Floats, families: Ints, size: EffectSize) -> None:
        self.nuisance, self.size, self.families = nuisance, size, codes(families)
        self.residual_df = len(variable) - nuisance.shape[1] - 1
        if self.residual_df < MIN_DF:
            raise Infeasible(f"too few subjects have every value to fit {nuisance.shape[1] + 1} terms")
        left = residual(variable, nuisance)
        if left @ left <= NEGLIGIBLE * np.var(variable) * len(variable) or is_rounding(left @ left, variable[:, None]):
            raise Infeasible("the variable is constant, or follows from site and the covariates")
        self.spread = float(np.linalg.norm(left))
        self.direction = left / self.spread
        self.basis = np.column_stack([self.direction, nuisance])
        self._sums = sparse.csr_array((np.ones(len(left)), (self.families, np.arange(len(left)))))
        self._held_out, self._own_df = _inflation(self.basis, self.families)
        held_out_direction = _inflation(nuisance, self.families)[0] @ self.direction
        self._own_spread = self._sums @ (self.direction * held_out_direction)
        if self._own_spread.max() > 1 - 1e-6 or self._own_df.max() >= self.residual_df:
            raise Infeasible("the effect rests on one subject or family alone, given site and the covariates")
        self.scores = self._sums @ sparse.diags_array(self._held_out @ self.direction)
        """Times the residuals, how far leaving out each family lowers the slope on `direction`."""
        self.null_errors = _inflation(nuisance, self.families, power=0.5)[0]
        """Times the residuals of the model without the variable, errors with the variance that they had before it."""
        self.null_scores = self._sums @ sparse.diags_array(self.direction) @ self.null_errors
        """Times those residuals, each family's score."""
        self.df = _satterthwaite(self.scores, self.basis)

    def fit(self, values: Floats) -> tuple[Estimates, Floats]:
        """From rows x features, the estimates, and how leaving out each family changes each effect."""
        slope, errors = self.direction @ values, residual(values, self.basis)
        squares = sum_squares(errors)
        squares[is_rounding(squares + slope**2, values)] = np.nan
        slope[np.isnan(squares)] = np.nan
        floor = NEGLIGIBLE * (squares + slope**2)  # A count, such as a diameter, can be fitted exactly in small groups.
        squares = np.maximum(squares, floor)
        scores = self.scores @ errors
        with np.errstate(divide="ignore", invalid="ignore"):
            error = np.sqrt(np.maximum(sum_squares(scores), floor / self.residual_df))
            effect = self._effect(slope, squares, self.residual_df, 1.0)
            own_squares = self._sums @ (errors * (self._held_out @ errors))
            without = (self.residual_df - self._own_df[:, None], 1 - self._own_spread[:, None])
            changes = self._effect(slope - scores, np.maximum(squares - own_squares, floor), *without) - effect
            low, high = self._interval(slope, error, squares)
            return Estimates(slope / self.spread, slope / error, effect, low, high), changes

    def _effect(self, slope: Floats, squares: Floats, df: Floats | int, spread: Floats | float) -> Floats:
        """`spread` is the share of the variable's sum of squares that these subjects hold."""
        if self.size == "r":
            return slope / np.sqrt(slope**2 + squares / spread)
        return slope / np.sqrt(squares * (self.spread**2 * (2 if self.size == "dz" else 1) / df))

    def _interval(self, slope: Floats, error: Floats, squares: Floats) -> Floats:
        """A large effect is less certain than its slope, since the residual SD is an estimate too.

        The inverse hyperbolic sine evens that out: for r it is Fisher's z, and for d the scale of Hedges and Olkin
        (1985). The margin is that of the t test, so the interval leaves out 0 exactly when t is significant.
        """
        unit = np.sqrt(squares * (1 if self.size == "r" else 2))
        margin = np.outer([-1, 1], np.arcsinh(stdtrit(self.df, 0.975) * error / unit))
        return self._effect(unit * np.sinh(np.arcsinh(slope / unit) + margin), squares, self.residual_df, 1.0)


def _inflation(basis: Floats, families: Ints, power: float = 1) -> tuple[sparse.csr_array, Floats]:
    """The matrix that turns each family's residuals into those of a fit without it, and its degrees of freedom.

    It is (I - H)^-power within each family. The power 1/2 only gives the residuals back the variance that the fit took.
    The only subject of a site is fitted exactly. They say nothing about the variable, and get the weight 0.
    """
    sizes, order = np.bincount(families), np.argsort(families, kind="stable")
    df, entries = np.zeros(len(sizes)), []
    for size in np.unique(sizes):
        members = order[sizes[families[order]] == size].reshape(-1, size)
        room, turn = np.linalg.eigh(np.eye(size) - basis[members] @ basis[members].mT)
        weights = np.divide(1, room, out=np.zeros_like(room), where=room > NEGLIGIBLE) ** power
        df[sizes == size] = np.count_nonzero(weights, axis=1)
        inverse = (turn * weights[:, None]) @ turn.mT
        entries.append((inverse.ravel(), members.repeat(size), np.tile(members, size).ravel()))
    values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((values, (rows, columns))), df


def _satterthwaite(scores: sparse.csr_array, basis: Floats) -> float:
    """The degrees of freedom of the robust variance (Bell and McCaffrey 2002). A small group makes them few."""
    own, fitted = (scores * scores).sum(axis=1), scores @ basis
    trace = own.sum() - leverage(fitted).sum()
    return float(trace**2 / (own @ own - 2 * own @ leverage(fitted) + np.sum((fitted.T @ fitted) ** 2)))
