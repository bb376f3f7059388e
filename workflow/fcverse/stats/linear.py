"""Least squares on covariates, and sums over groups of scans."""

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints, Texts
from fcverse.stats.design import Covariates, codes, is_text


def indicators(labels: Floats | Texts | Ints) -> Floats:
    """A 0/1 column for each distinct label."""
    number = codes(labels)
    return (number[:, None] == np.arange(number.max() + 1)).astype(np.float64)


def covariate_basis(covariates: Covariates, rows: Ints) -> Floats:
    """Orthonormal columns that span the intercept and the covariates of these scans.

    Each covariate is centred and scaled first, so its origin and unit do not matter. One that is constant,
    or that follows from the others, adds no column and costs no degree of freedom.
    """
    parts = [np.full((len(rows), 1), len(rows) ** -0.5)]
    for column in covariates.values():
        raw = indicators(column[rows]) if is_text(column) else column[rows, None].astype(np.float64)
        centred = raw - raw.mean(axis=0)
        squares = sum_squares(centred)
        varies = ~is_rounding(squares, raw)
        parts.append(centred[:, varies] / np.sqrt(squares[varies]))
    return orthonormal(np.hstack(parts))


def orthonormal(columns: Floats) -> Floats:
    """A basis of the span of columns whose norms are at most about 1."""
    left, singular, _ = np.linalg.svd(columns, full_matrices=False)
    return left[:, singular > 1e-8]


def residual(values: Floats, basis: Floats) -> Floats:
    return values - np.dot(basis, basis.T @ values) if basis.size else values


def sum_squares(values: Floats) -> Floats:
    return np.einsum("ij,ij->j", values, values)


def is_rounding(squares: Floats, values: Floats) -> Bools:
    """Whether a residual sum of squares is no more than the rounding error of the values."""
    return squares <= 1e-22 * sum_squares(values)


class Groups:
    """Scans grouped by a number from 0, such as that of their subject."""

    def __init__(self, number: Ints) -> None:
        self.number = number
        self.size = np.bincount(number)
        order = np.argsort(number, kind="stable")
        start = np.cumsum(self.size) - self.size
        self.first = order[start]
        self.later = [order[start[self.size > place] + place] for place in range(1, self.size.max())]
        """The rows of each group's second scan, of its third, and so on."""

    def sums(self, values: Floats) -> Floats:
        total = values[self.first]
        for rows in self.later:
            total[slice(None) if len(rows) == len(total) else self.number[rows]] += values[rows]
        return total

    def centred(self, values: Floats) -> Floats:
        return values - (self.sums(values) / self.size[:, None])[self.number]
