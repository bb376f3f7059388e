"""The mixed model value = covariates + subject + visit within subject + residual, by REML."""

from itertools import product

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.methods.scores.icc import MIN_SUBJECTS, OneWay
from fcverse.methods.scores.reml import Layout, fit_all
from fcverse.stats.linear import Groups, is_rounding, residual, sum_squares


class Mixed:
    """Lays the design out as the kernel in reml.py needs it. Each resample is a full refit.

    Where visits cannot be told from subjects or from scans, the model has two levels.
    """

    def __init__(self, subject: Ints, visit: Ints, basis: Floats) -> None:
        subjects, self.basis = OneWay(subject, basis).subjects, basis
        visits = Groups(visit)
        returned = np.count_nonzero(np.bincount(subject[visits.first]) > 1)
        self.has_visits = bool(min(returned, np.count_nonzero(visits.size > 1)) >= MIN_SUBJECTS)
        self.visits = visits if self.has_visits else subjects
        owner = subject[self.visits.first]
        sizes, size = np.unique(self.visits.size, return_inverse=True)
        counts = np.zeros((len(subjects.size), len(sizes)))
        np.add.at(counts, (owner, size), 1)
        patterns, self.pattern = np.unique(counts, axis=0, return_inverse=True)
        keys, bundle = np.unique(owner * len(sizes) + size, return_inverse=True)
        self.bundles = Groups(bundle)
        """A subject's visits of one size."""

        scans, first_bundle = len(subject), len(subject) + len(owner)
        terms = [(subject[scan], 0, scan, scan) for scan in range(scans)]
        terms += [(owner[v], 1 + size[v], scans + v, scans + v) for v in range(len(owner))]
        parts: dict[tuple[int, int, int], int] = {}
        row_of = {divmod(int(key), len(sizes)): first_bundle + number for number, key in enumerate(keys)}
        for person, pattern in enumerate(self.pattern):
            for a, b in product(np.flatnonzero(counts[person]).tolist(), repeat=2):
                part = parts.setdefault((pattern, min(a, b), max(a, b)), len(parts))
                terms.append((person, 1 + len(sizes) + part, row_of[person, a], row_of[person, b]))
        self.terms = np.array(terms, dtype=np.int64)
        self.layout = Layout(
            sizes.astype(np.float64),
            np.ascontiguousarray(patterns),
            np.array(list(parts), dtype=np.int64),
            scans / len(owner),
            scans / len(counts),
            self.has_visits,
        )
        self.rows = self._stacked(basis)

    def _stacked(self, values: Floats) -> Floats:
        sums = self.visits.sums(values)
        return np.ascontiguousarray(np.vstack([self.visits.centred(values), sums, self.bundles.sums(sums)]))

    def components(self, values: Floats, weights: Floats) -> Floats:
        """As the models of icc.py. REML is blind to what the covariates explain, so that is removed first."""
        rest = residual(values, self.basis)
        squares = sum_squares(rest)
        squares[is_rounding(squares, values)] = np.nan
        stacked = np.ascontiguousarray(self._stacked(rest / np.sqrt(squares)).T)
        result = np.empty((3, len(weights), values.shape[1]))
        weights = np.ascontiguousarray(weights, dtype=np.float64)
        fit_all(self.layout, self.pattern, self.terms, self.rows, stacked, weights, result)
        return result * squares
