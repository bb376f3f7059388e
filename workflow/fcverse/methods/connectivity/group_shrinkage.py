"""Partial correlation from (1 - alpha) E + alpha G, where G is the cohort's mean correlation.

Alpha is tuned, and the result scored, against the mean of the other subjects: a target that holds the held-out frames,
or another scan of the same brain, would earn too much weight. The matrices use one target for all, because leaving a
subject out would push that subject's target away from them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.methods.connectivity import tuning
from fcverse.methods.connectivity.cohort import usable
from fcverse.methods.connectivity.correlation import correlation
from fcverse.methods.connectivity.held_out import Sample, split
from fcverse.methods.connectivity.precision import SINGULAR, invert, is_regular, partial_correlation
from fcverse.methods.connectivity.regressed_mean import unless_swamped
from fcverse.methods.connectivity.scan import Estimate, Fit, Scan
from fcverse.methods.connectivity.shrinkage import ALPHAS
from fcverse.methods.connectivity.tridiagonal import Tridiagonal


@dataclass
class GroupShrinkage(tuning.Family):
    target: Floats
    parameter = "alpha"

    def grid(self, parcels: int) -> list[float]:
        return ALPHAS

    def precision(self, sample: Sample, value: float) -> Floats:
        return invert((1 - value) * sample.observed + value * self.target)

    def likelihoods(self, sample: Sample, values: Sequence[float]) -> Floats:
        """Where the target is white, this is plain shrinkage, so one decomposition serves the grid."""
        whitener, log_scale = self._whitening
        whitened, alphas = Tridiagonal(whitener.T @ sample.observed @ whitener), np.array(values)
        return whitened.likelihoods(sample.held @ whitener, 1 - alphas, alphas) + log_scale

    @cached_property
    def _whitening(self) -> tuple[Floats, float]:
        eigenvalues, vectors = np.linalg.eigh(self.target)
        if not is_regular(eigenvalues):
            raise Infeasible(
                "the other subjects' mean correlation is singular, as with duplicate parcels or too few scans; "
                "use `shrinkage`"
            )
        return vectors / np.sqrt(eigenvalues), float(-np.log(eigenvalues).sum() / 2)


@dataclass(frozen=True)
class _Cohort:
    """Reads a subject's scans again when it needs them, since a sum per subject would grow with the cohort."""

    scans: Sequence[Scan]
    indices: dict[str, list[int]]
    total: Floats
    count: int

    def mean_without(self, subject: str) -> Floats | None:
        own = self.indices.get(subject, [])
        if len(own) == self.count:
            return None
        return (self.total - sum(correlation(self.scans[index].series) for index in own)) / (self.count - len(own))


def _checked(scan: Scan) -> Scan:
    """Parcels that sum to 0 do so in the target too, so no alpha lifts that direction and it swamps every edge."""
    if scan.series.mean(axis=1).var() < SINGULAR * scan.series.var(axis=0).mean():
        raise Infeasible(
            "the mean of the parcels was regressed out, so the scan and its target are singular alike and every "
            "partial correlation would be pushed toward -1; use `shrinkage`"
        )
    return scan


def fit(scans: Sequence[Scan], **_: object) -> Fit:
    indices = defaultdict(list)
    total: Floats = np.zeros(())
    for index, (subject, matrix) in usable(scans, lambda scan: (scan.subject, correlation(_checked(scan).series))):
        indices[subject].append(index)
        total = total + matrix
    count = sum(map(len, indices.values()))
    return Fit(_Cohort(scans, dict(indices), total, count), {"n_scans": count}, {"target": total / count})


def group_shrinkage(scan: Scan, fit: Fit, alpha: float | None) -> Estimate:
    _checked(scan)
    if (others := fit.state.mean_without(scan.subject)) is None:
        raise Infeasible("group shrinkage needs scans of at least one other subject")
    family = GroupShrinkage(others)
    chosen = tuning.tune(family, scan.series, alpha)
    precision = GroupShrinkage(fit.arrays["target"]).precision(split(scan.series), chosen["value"])
    matrix = unless_swamped(partial_correlation(precision))
    return Estimate(matrix, chosen | tuning.scores_when_tuned(family, scan.series, alpha))


def path(scan: Scan, fit: Fit, **_: object) -> tuning.Path:
    return tuning.path(GroupShrinkage(fit.arrays["target"]), _checked(scan))
