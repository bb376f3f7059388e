"""Partial correlation from (1 - alpha) E + alpha I, where E is the correlation."""

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.methods.connectivity import tuning
from fcverse.methods.connectivity.scan import Estimate, Scan

ALPHAS: list[float] = np.logspace(-5, -0.1, 30).tolist()


class Shrinkage(tuning.RidgeFamily):
    parameter = "alpha"

    def grid(self, parcels: int) -> list[float]:
        return ALPHAS

    def scales(self, values: Floats) -> Floats:
        return 1 - values


def shrinkage(scan: Scan, alpha: float | None) -> Estimate:
    return tuning.estimate_scan(Shrinkage(), scan, alpha)


def path(scan: Scan, **_: object) -> tuning.Path:
    return tuning.path(Shrinkage(), scan)
