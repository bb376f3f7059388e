"""Partial correlation from (S + alpha I)^-1, with one alpha for the cohort."""

from collections.abc import Sequence

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.methods.connectivity import tuning
from fcverse.methods.connectivity.cohort import usable
from fcverse.methods.connectivity.held_out import Sample
from fcverse.methods.connectivity.precision import from_spectrum, invert
from fcverse.methods.connectivity.scan import Estimate, Fit, Scan

ALPHAS: list[float] = np.logspace(-4, 2, 31).tolist()
PAPER_ALPHAS = [0.5, 1.0, 2.0, 5.0, 10.0, 50.0, 100.0, 200.0]


class OnCorrelation(tuning.RidgeFamily):
    parameter = "alpha"

    def grid(self, parcels: int) -> list[float]:
        return ALPHAS

    def scales(self, values: Floats) -> Floats:
        return np.ones_like(values)


class OnCovariance(tuning.Family):
    """Alpha is in the squared units of the series."""

    parameter = "alpha"

    def grid(self, parcels: int) -> list[float]:
        return PAPER_ALPHAS

    def precision(self, sample: Sample, value: float) -> Floats:
        return invert(sample.observed * sample.frames / (sample.frames - 1) + np.diag(value / sample.sd**2))


FAMILIES = {"cross_validation": OnCorrelation(), "mean_precision": OnCovariance()}


def fit(scans: Sequence[Scan], rule: str, alpha: float | None) -> Fit:
    if alpha is not None:
        return tuning.fit_fixed("alpha", alpha)
    if rule == "mean_precision":
        return _nearest_to_mean_precision(scans)
    scores = [row for _, row in usable(scans, lambda scan: tuning.cross_validate(OnCorrelation(), scan.series, ALPHAS))]
    return tuning.fit_best("alpha", ALPHAS, np.mean(scores, axis=0), len(scores))


def _nearest_to_mean_precision(scans: Sequence[Scan]) -> Fit:
    """Minimises the sum over scans and i <= j of (P - M)^2, where M is the mean unregularised precision.

    That is sum P^2 - 2 M sum P, plus a term without alpha, so one pass with running sums is enough.
    """
    sums: Floats = np.zeros(())
    squares, count = np.zeros(len(PAPER_ALPHAS)), 0
    for _, triangles in usable(scans, _precision_triangles):
        sums = sums + triangles
        squares += np.sum(triangles[1:] ** 2, axis=1)
        count += 1
    return tuning.fit_best("alpha", PAPER_ALPHAS, 2 * sums[1:] @ sums[0] / count - squares, count)


def _precision_triangles(scan: Scan) -> Floats:
    """The unregularised precision, then that at each alpha."""
    eigenvalues, vectors = np.linalg.eigh(np.cov(scan.series, rowvar=False))
    upper = np.triu_indices(len(vectors))
    return np.array([from_spectrum(eigenvalues + alpha, vectors)[upper] for alpha in [0, *PAPER_ALPHAS]])


def tikhonov(scan: Scan, fit: Fit, rule: str, **_: object) -> Estimate:
    return tuning.estimate_with_fit(FAMILIES[rule], scan, fit)


def path(scan: Scan, rule: str, **_: object) -> tuning.Path:
    return tuning.path(FAMILIES[rule], scan)
