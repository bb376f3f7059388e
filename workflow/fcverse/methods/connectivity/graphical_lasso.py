"""Sparse partial correlation: maximises ln det P - tr(E P) - alpha x the sum of |P_ij| off the diagonal."""

from collections.abc import Sequence

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.core.kernels import kernel
from fcverse.methods.connectivity import tuning
from fcverse.methods.connectivity.held_out import Sample
from fcverse.methods.connectivity.precision import is_regular
from fcverse.methods.connectivity.scan import Estimate, Fit, Scan

ALPHAS: list[float] = np.logspace(-0.4, -3, 14).tolist()
TOLERANCE = 1e-5
"""A fit stops when no entry of the covariance moves by more than this in a sweep."""
MAX_SWEEPS = 200
MAX_PASSES = 1000


class GraphicalLasso(tuning.Family):
    parameter = "alpha"

    def grid(self, parcels: int) -> list[float]:
        return ALPHAS

    def precision(self, sample: Sample, value: float) -> Floats:
        return sparse_precision(sample.correlation, value)


def sparse_precision(correlation: Floats, alpha: float) -> Floats:
    """Friedman's block coordinate descent. Raises Infeasible if it does not converge.

    It starts from a covariance that is positive definite and within alpha of the correlation. Each step keeps both
    properties, so a singular correlation does no harm.
    """
    share = min(alpha, 1.0)
    covariance = (1 - share) * correlation + share * np.eye(len(correlation))
    slopes = np.zeros_like(covariance)
    if _descend(correlation, float(alpha), covariance, slopes):
        diagonal = 1 / (1 - np.einsum("ij,ij->i", covariance, slopes))
        precision = (np.eye(len(slopes)) - slopes) * diagonal[:, None]
        precision = (precision + precision.T) / 2
        if is_regular(np.linalg.eigvalsh(precision)):
            return precision
    raise Infeasible(f"the graphical lasso did not converge at alpha {alpha:.3g}; a larger one is easier")


@kernel()
def _descend(correlation: Floats, alpha: float, covariance: Floats, slopes: Floats) -> bool:
    """Regress each parcel on the others in turn, and put the fitted covariances in its row and column.

    Early regressions are soon out of date, so each is solved only to a fraction of the last sweep's largest change.
    """
    parcels = len(correlation)
    fitted = np.empty(parcels)
    change = alpha
    for _ in range(MAX_SWEEPS):
        tolerance, change = min(change, alpha) / 30, 0.0
        for i in range(parcels):
            if not _lasso(covariance, correlation[i], i, alpha, tolerance, slopes[i], fitted):
                return False
            for j in range(parcels):
                if j != i:
                    change = max(change, abs(fitted[j] - covariance[i, j]))
                    covariance[i, j] = covariance[j, i] = fitted[j]
        if change < TOLERANCE:
            return True
    return False


@kernel(fastmath={"contract"})
def _lasso(
    gram: Floats, target: Floats, own: int, alpha: float, tolerance: float, slopes: Floats, fitted: Floats
) -> bool:
    """Coordinate descent from the given slopes, with `fitted` kept equal to gram @ slopes. The diagonal is 1."""
    parcels = len(gram)
    fitted[:] = 0
    for j in range(parcels):
        slope = slopes[j]
        if slope != 0:
            for k in range(parcels):
                fitted[k] += slope * gram[j, k]
    for _ in range(MAX_PASSES):
        largest = 0.0
        for j in range(parcels):
            free = target[j] - fitted[j] + slopes[j]
            step = free - min(max(free, -alpha), alpha) - slopes[j]
            if step != 0 and j != own:
                slopes[j] += step
                largest = max(largest, abs(step))
                for k in range(parcels):
                    fitted[k] += step * gram[j, k]
        if largest < tolerance:
            return True
    return False


def fit(scans: Sequence[Scan], alpha: float | None) -> Fit:
    return tuning.fit_slow(GraphicalLasso(), scans, alpha)


def graphical_lasso(scan: Scan, fit: Fit, **_: object) -> Estimate:
    return tuning.estimate_with_fit(GraphicalLasso(), scan, fit)


def path(scan: Scan, **_: object) -> tuning.Path:
    return tuning.path(GraphicalLasso(), scan)
