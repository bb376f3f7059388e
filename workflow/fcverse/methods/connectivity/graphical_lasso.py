"""Sparse partial correlation: maximises ln det P - tr(E P) - alpha x the sum of |P_ij| off the diagonal."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.core.kernels import kernel
from fcverse.core.lanes import load, repeat, store
from fcverse.methods.connectivity import tuning
from fcverse.methods.connectivity.held_out import Sample
from fcverse.methods.connectivity.precision import is_regular
from fcverse.methods.connectivity.scan import Estimate, Fit, Scan

ALPHAS: list[float] = np.logspace(-0.4, -3, 14).tolist()
TOLERANCE = 1e-5
"""A fit stops when no entry of the covariance moves by more than this in a sweep."""
MAX_SWEEPS = 200
MAX_PASSES = 1000
RUN, WIDE = 8, 24
"""Numbers that are updated at once, among the slopes that are not 0 and among all."""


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
    fitted, active, room = np.zeros(parcels), np.empty(parcels, np.uint32), np.empty((parcels + RUN) ** 2)
    change = alpha
    for _ in range(MAX_SWEEPS):
        tolerance, change = min(change, alpha) / 30, 0.0
        for i in range(parcels):
            if not _lasso(covariance, correlation[i], i, alpha, tolerance, slopes[i], fitted, active, room):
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
    gram: Floats,
    target: Floats,
    own: int,
    alpha: float,
    tolerance: float,
    slopes: Floats,
    fitted: Floats,
    active: NDArray[np.uint32],
    room: Floats,
) -> bool:
    """Improve the slopes, and leave `fitted` equal to gram @ slopes. The diagonal is 1.

    Most slopes are 0, so the others are solved for alone. The parcels that then fit worst by more than alpha join
    them, until there is none.
    """
    parcels, worst = len(gram), np.inf
    for _ in range(MAX_PASSES):
        count = 0
        for j in range(parcels):
            active[count] = j
            count += (j != own) & ((slopes[j] != 0) | (abs(target[j] - fitted[j]) - alpha > worst / 2))
        if not _solve_among(gram, target, active[:count], alpha, tolerance, slopes, room):
            return False
        for first in range(0, parcels - parcels % WIDE, WIDE):
            total = repeat(0.0, WIDE)
            for j in active[:count]:
                total += load(gram, j * parcels + first, WIDE) * slopes[j]
            store(fitted, first, total)
        for k in range(parcels - parcels % WIDE, parcels):
            fitted[k] = 0.0
            for j in active[:count]:
                fitted[k] += gram[k, j] * slopes[j]
        worst = 0.0
        for j in range(parcels):
            worst = max(worst, (abs(target[j] - fitted[j]) - alpha) * ((j != own) & (slopes[j] == 0)))
        if worst < tolerance:
            return True
    return False


@kernel(fastmath={"contract"})
def _solve_among(
    gram: Floats,
    target: Floats,
    active: NDArray[np.uint32],
    alpha: float,
    tolerance: float,
    slopes: Floats,
    room: Floats,
) -> bool:
    """Coordinate descent on these slopes. `room` holds their residuals, and then their rows and columns of `gram`."""
    count = len(active)
    width = (count + RUN - 1) // RUN * RUN
    for a in range(width):
        room[a] = target[active[a]] if a < count else 0.0
    for a in range(count):
        row, source = room[(a + 1) * width : (a + 2) * width], gram[active[a]]
        row[count:] = 0.0
        for b in range(count):
            row[b] = source[active[b]]
        _take(room, a + 1, width, slopes[active[a]])
    for _ in range(MAX_PASSES):
        largest = 0.0
        for a in range(count):
            free = room[a] + slopes[active[a]]
            step = free - min(max(free, -alpha), alpha) - slopes[active[a]]
            slopes[active[a]] += step
            largest = max(largest, abs(step))
            _take(room, a + 1, width, step)
        if largest < tolerance:
            return True
    return False


@kernel(fastmath={"contract"}, _nrt=False)
def _take(room: Floats, row: int, width: int, times: float) -> None:
    """Take a multiple of a row from the first."""
    for run in range(width // RUN):
        store(room, run * RUN, load(room, run * RUN, RUN) - load(room, row * width + run * RUN, RUN) * times)


def fit(scans: Sequence[Scan], alpha: float | None) -> Fit:
    return tuning.fit_slow(GraphicalLasso(), scans, alpha)


def graphical_lasso(scan: Scan, fit: Fit, **_: object) -> Estimate:
    return tuning.estimate_with_fit(GraphicalLasso(), scan, fit)


def path(scan: Scan, **_: object) -> tuning.Path:
    return tuning.path(GraphicalLasso(), scan)
