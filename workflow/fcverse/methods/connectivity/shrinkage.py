"""Partial correlation from (1 - alpha) E + alpha I, where E is the correlation."""

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.methods.connectivity import tuning
from fcverse.methods.connectivity.held_out import Sample
from fcverse.methods.connectivity.scan import Estimate, Scan

ALPHAS: list[float] = np.logspace(-5, -0.1, 30).tolist()


class Shrinkage(tuning.EigenvalueFamily):
    parameter = "alpha"

    def grid(self, parcels: int) -> list[float]:
        return ALPHAS

    def eigenvalues(self, sample: Sample, value: float) -> Floats:
        return (1 - value) * sample.spectrum[0] + value


def shrinkage(scan: Scan, alpha: float | None) -> Estimate:
    return tuning.estimate_scan(Shrinkage(), scan, alpha)


def path(scan: Scan, **_: object) -> tuning.Path:
    return tuning.path(Shrinkage(), scan)
