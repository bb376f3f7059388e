"""The effect of one variable on many outcomes, and its permutation tests."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from fcverse.analyses.hypothesis.subjects import Subjects
from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.core.seeds import generator
from fcverse.methods.scores.features import slices
from fcverse.methods.scores.partial import Partial
from fcverse.stats.linear import Groups, covariate_basis, residual, sum_squares
from fcverse.stats.permutations import permutations

TIE = 1e-9


@dataclass(frozen=True)
class Effects:
    """One entry per outcome, NaN for one that is constant or follows from the covariates."""

    r: Floats
    beta: Floats
    t: Floats
    effect: Floats
    ci_low: Floats
    ci_high: Floats
    p_permutation: Floats


@dataclass(frozen=True)
class Null:
    """One entry per permutation, the observed data first."""

    squares: Floats
    """The sum of r^2 over the outcomes."""
    largest: Floats
    """The largest |r|."""


class Model:
    """outcome = variable + covariates, by least squares. Raises Infeasible.

    What the covariates leave of the variable is permuted and residualised again (the Smith procedure in Winkler et al.
    2014). Outcomes stay in place, so their dependence is kept, and all permutations take one matrix product.
    """

    def __init__(self, subjects: Subjects, groups: bool, count: int, seed: int) -> None:
        self.groups, self.families = groups, Groups(subjects.family)
        basis = covariate_basis(subjects.covariates, np.arange(len(subjects.tested)))
        try:
            self.partial = Partial(subjects.tested, basis)
        except Infeasible:
            raise Infeasible(
                f"among the {len(basis)} subjects with every value, the variable is constant or follows from site and"
                " covariates, or too few degrees of freedom are left"
            ) from None
        self.spread = float(np.linalg.norm(residual(subjects.tested, basis)))
        donors = permutations(subjects.site, subjects.family, count, generator("hypothesis", seed))
        self.permuted = np.nan_to_num(self.partial.directions(self.partial.motion[donors].T).T)

    def test(self, outcomes: Floats) -> tuple[Effects, Null]:
        """`outcomes` is subjects x outcomes."""
        directions, df = self.partial.directions(outcomes), self.partial.df
        r = np.clip(self.partial.motion @ directions, -1, 1)
        p, (squares, largest) = np.empty(len(r)), np.zeros((2, len(self.permuted)))
        for columns in slices(len(r), len(self.permuted)):
            size = np.abs(self.permuted @ np.nan_to_num(directions[:, columns]))
            p[columns] = np.mean(size >= size[0] - TIE, axis=0)
            squares += sum_squares(size.T)
            largest = np.maximum(largest, size.max(axis=1))
        beta = r * np.sqrt(sum_squares(residual(outcomes, self.partial.basis))) / self.spread
        with np.errstate(divide="ignore", invalid="ignore"):
            t = r * np.sqrt(df / (1 - r**2))
            margin = self._margin(directions - np.outer(self.partial.motion, r)) * np.sqrt(df / (1 - r**2))
            ends = np.array([t, t - margin, t + margin])
            effect, low, high = ends / self.spread if self.groups else np.tanh(np.arcsinh(ends / np.sqrt(df)))
        return Effects(r, beta, t, effect, low, high, np.where(np.isnan(r), np.nan, p)), Null(squares, largest)

    def _margin(self, errors: Floats) -> Floats:
        """Half the 95% interval of the slope on the variable's unit residual: a sandwich with families as clusters."""
        n, clusters = len(errors), len(self.families.size)
        scores = self.families.sums(self.partial.motion[:, None] * errors)
        variance = sum_squares(scores) * np.divide(clusters, clusters - 1) * (n - 1) / self.partial.df
        return stdtrit(min(clusters - 1, self.partial.df), 0.975) * np.sqrt(variance)


def share_at_least(null: Floats, observed: Floats | float) -> Floats:
    """A permutation p value: `null` includes the observed data."""
    return (len(null) - np.searchsorted(np.sort(null), np.asarray(observed) - TIE)) / len(null)
