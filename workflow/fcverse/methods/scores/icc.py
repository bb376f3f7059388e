"""Variance components by analysis of variance, for all features and many resamples at once.

Each model has `components(values, weights)`. `values` is scans x features. `weights` is resamples x subjects, in
sorted order, and says how often each subject counts. The result is 3 x resamples x features: the variances of
subject, occasion and residual, NaN for a constant feature.

Every sum of squares is a sum over subjects, so a resample is a weight matrix times per-subject sums. Without
covariates that is exact. Covariates keep the coefficients of the whole sample, which is right to first order,
since a sum of squares is stationary at its minimum.
"""

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.errors import Infeasible
from fcverse.stats.linear import Groups, indicators, is_rounding, orthonormal, residual, sum_squares

MIN_SUBJECTS = 3


def icc_of(components: Floats, count_occasion: bool = True) -> Floats:
    subject, occasion, error = components
    with np.errstate(invalid="ignore", divide="ignore"):
        return subject / (subject + error + occasion if count_occasion else subject + error)


def require_repeats(subjects: Groups) -> None:
    if (repeated := int((subjects.size > 1).sum())) < MIN_SUBJECTS:
        raise Infeasible(f"{repeated} subjects have two or more usable scans; an ICC needs {MIN_SUBJECTS}")


class OneWay:
    """Random subjects beside fixed effects, by Henderson's third method.

    With an intercept alone for `basis`, this gives (MSb - MSw) / (MSb + (k - 1) MSw) with the effective k.
    """

    def __init__(self, subject: Ints, basis: Floats) -> None:
        self.subjects, self.basis = Groups(subject), basis
        require_repeats(self.subjects)
        self.within_basis = orthonormal(self.subjects.centred(basis))
        scans, size = len(subject), self.subjects.size
        df_within = scans - len(size) - self.within_basis.shape[1]
        df_between = len(size) + self.within_basis.shape[1] - basis.shape[1]
        if min(df_within, df_between) < 2:
            raise Infeasible("too few degrees of freedom are left beside the sites, acquisitions or covariates")
        # The shares that the fixed effects leave of each df, and of the subject variance's coefficient in E[SSb].
        self.within_share = df_within / (scans - len(size))
        self.between_share = df_between / (len(size) - 1)
        self.trace_share = (scans - np.sum(self.subjects.sums(basis) ** 2)) / (scans - size @ size / scans)

    def deviations(self, values: Floats) -> Floats:
        """What neither subject nor fixed effects explain."""
        return residual(self.subjects.centred(values), self.within_basis)

    def components(self, values: Floats, weights: Floats) -> Floats:
        return self.with_deviations(values, weights)[0]

    def with_deviations(self, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        subjects, size, rest = self.subjects, self.subjects.size, residual(values, self.basis)
        deviations, whole = self.deviations(rest), sum_squares(rest)
        within = subjects.totals(weights, deviations**2)
        people, scans = weights.sum(axis=1, keepdims=True), (weights @ size)[:, None]
        result = np.zeros((3, *within.shape))
        with np.errstate(invalid="ignore", divide="ignore"):
            total = subjects.totals(weights, rest**2) - subjects.totals(weights, rest) ** 2 / scans
            trace = self.trace_share * (scans - (weights @ size**2)[:, None] / scans)
            result[2] = within / (self.within_share * (scans - people))
            result[0] = (total - within - self.between_share * (people - 1) * result[2]) / trace
        result[:, (total <= 1e-12 * whole) | is_rounding(whole, values)] = np.nan
        return result, deviations


class TwoWay:
    """Subjects crossed with acquisitions, which are the occasions. Missing scans cost no other scan."""

    def __init__(self, subject: Ints, acquisition: Ints, basis: Floats) -> None:
        self.without = OneWay(subject, basis)
        if acquisition.max() > len(subject) - subject.max() - 2:
            raise Infeasible("subjects share too few acquisitions; give their visits, sessions and runs the same names")
        columns = indicators(acquisition)
        self.full = OneWay(subject, orthonormal(np.hstack([basis, columns / np.sqrt(columns.sum(axis=0))])))
        self.df = self.full.within_basis.shape[1] - self.without.within_basis.shape[1]
        if not self.df:
            raise Infeasible("acquisitions cannot be told from sites or covariates")
        self.trace = np.sum(self.without.deviations(columns) ** 2)

    def components(self, values: Floats, weights: Floats) -> Floats:
        subjects, (result, deviations) = self.full.subjects, self.full.with_deviations(values, weights)
        explained = subjects.totals(weights, self.without.deviations(values) ** 2 - deviations**2)
        share = weights @ (subjects.size - 1) / (subjects.size - 1).sum()
        with np.errstate(invalid="ignore", divide="ignore"):
            result[1] = (explained / share[:, None] - self.df * result[2]) / self.trace
        return result


class Pairs:
    """The correlation of a subject's scans that share an occasion, or that do not.

    The residual variance is half the mean squared difference of such pairs, and the rest of the one-way model's
    total variance is the subject's. Among n values the squared differences sum to n times the sum of their
    squares, less the square of their sum. Over all of a subject's deviations, that sum is 0.
    """

    def __init__(self, subject: Ints, occasion: Ints, basis: Floats, same: bool, name: str) -> None:
        self.model, self.occasions, self.same = OneWay(subject, basis), Groups(occasion), same
        self.owners = Groups(subject[self.occasions.first])
        """The occasions, by subject."""
        shared, own = self.occasions.size[occasion][:, None], self.model.subjects.size[subject][:, None]
        self.counts = (shared if same else own - shared).astype(np.float64)
        self.pairs = self.model.subjects.sums(self.counts - 1 if same else self.counts)
        if (found := np.count_nonzero(self.pairs)) < MIN_SUBJECTS:
            where = f"in the same {name}" if same else f"in different {name}s"
            raise Infeasible(f"{found} subjects have scans {where}; this ICC needs {MIN_SUBJECTS}")

    def components(self, values: Floats, weights: Floats) -> Floats:
        result, deviations = self.model.with_deviations(values, weights)
        squares = self.model.subjects.totals(weights, self.counts * deviations**2)
        of_sums = self.owners.totals(weights, self.occasions.sums(deviations) ** 2)
        squares += -of_sums if self.same else of_sums
        with np.errstate(invalid="ignore", divide="ignore"):
            error = squares / (weights @ self.pairs * self.model.within_share)
        result[0] += result[2] - error
        result[2] = error + result[1]  # the occasion's variance is 0, or NaN for a constant feature
        return result
