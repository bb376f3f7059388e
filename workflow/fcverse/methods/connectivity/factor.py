"""Partial correlation from a factor model: a few shared factors, and noise of its own in each parcel."""

from collections.abc import Sequence

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.methods.connectivity import tuning
from fcverse.methods.connectivity.held_out import Sample
from fcverse.methods.connectivity.precision import invert
from fcverse.methods.connectivity.scan import Estimate, Fit, Scan
from fcverse.methods.connectivity.tridiagonal import Tridiagonal

GRID_STEPS = 14
MAX_ITERATIONS = 1000
TOLERANCE = 1e-2
"""The gain in the log-likelihood of all frames at which a fit stops."""
LEAST_NOISE = 1e-12


class Factor(tuning.Family):
    parameter = "factors"

    def grid(self, parcels: int) -> list[float]:
        return np.unique(np.geomspace(1, parcels // 2, GRID_STEPS).round()).astype(int).tolist()

    def precision(self, sample: Sample, value: float) -> Floats:
        return invert(factor_covariance(sample.correlation, sample.frames, int(value)))


def factor_covariance(correlation: Floats, frames: int, factors: int) -> Floats:
    """The iteration of scikit-learn's FactorAnalysis, on the N x N correlation instead of the frames.

    Given the noise, the best loadings are the leading eigenvectors of the correlation in units of noise;
    given the loadings, the noise is the variance that they leave.
    """
    if factors >= len(correlation):
        raise Infeasible(f"{factors} factors need more than {len(correlation)} parcels")
    noise, previous = np.ones(len(correlation)), -np.inf
    for _ in range(MAX_ITERATIONS):
        sd = np.sqrt(noise)
        scaled = correlation * np.outer(1 / sd, 1 / sd)
        leading, vectors = Tridiagonal(scaled).eigenpairs(len(sd) - factors, len(sd) - 1)
        loadings, rest = sd[:, None] * vectors.T * np.sqrt(np.maximum(leading - 1, 0)), scaled.trace() - leading.sum()
        likelihood = -frames / 2 * (np.log(np.maximum(leading, LEAST_NOISE)).sum() + rest + np.log(noise).sum())
        if likelihood - previous < TOLERANCE:
            return loadings @ loadings.T + np.diag(noise)
        noise, previous = np.maximum(1 - np.sum(loadings**2, axis=1), LEAST_NOISE), likelihood
    raise Infeasible(f"the model with {factors} factors did not converge in {MAX_ITERATIONS} iterations")


def fit(scans: Sequence[Scan], factors: int | None) -> Fit:
    return tuning.fit_slow(Factor(), scans, factors)


def factor(scan: Scan, fit: Fit, **_: object) -> Estimate:
    return tuning.estimate_with_fit(Factor(), scan, fit)


def path(scan: Scan, **_: object) -> tuning.Path:
    return tuning.path(Factor(), scan)
