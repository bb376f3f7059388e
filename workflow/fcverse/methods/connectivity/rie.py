"""Partial correlation from the rotationally invariant estimator, which undoes the spread that sampling gives to
eigenvalues."""

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.methods.connectivity import tuning
from fcverse.methods.connectivity.held_out import Sample
from fcverse.methods.connectivity.scan import Estimate, Scan


class Rie(tuning.EigenvalueFamily):
    parameter = "eta"

    def grid(self, parcels: int) -> list[float]:
        return (np.logspace(-2, 2, 17) / np.sqrt(parcels)).tolist()

    def eigenvalues(self, sample: Sample, value: float) -> Floats:
        frames, parcels = sample.frames, len(sample.sd)
        if frames <= parcels:
            raise Infeasible(
                f"rie needs more frames than parcels, in each training fold if eta is tuned; found {frames} for "
                f"{parcels} parcels. Use `shrinkage`"
            )
        eigenvalues = sample.spectrum[0]
        gaps = np.subtract.outer(eigenvalues, eigenvalues)
        inverse = 1 / (gaps**2 + value**2)  # 1 / (gap - i eta) = (gap + i eta) x this
        np.fill_diagonal(inverse, 0)
        stieltjes = (np.einsum("kj,kj->k", gaps, inverse) + 1j * value * inverse.sum(axis=1)) / parcels
        ratio = parcels / frames
        return eigenvalues / np.abs(1 - ratio + ratio * (eigenvalues - 1j * value) * stieltjes) ** 2


def rie(scan: Scan, eta: float | str | None) -> Estimate:
    return tuning.estimate_scan(Rie(), scan, scan.series.shape[1] ** -0.5 if isinstance(eta, str) else eta)


def path(scan: Scan, **_: object) -> tuning.Path:
    return tuning.path(Rie(), scan)
