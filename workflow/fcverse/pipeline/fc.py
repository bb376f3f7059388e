"""The stage that estimates connectivity, and the way to read its matrices back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.core.registry import Level, Method
from fcverse.engine.jobs import Cost, Size, Stage
from fcverse.engine.results import Result
from fcverse.methods.connectivity.estimate import estimate, fit_cohort
from fcverse.methods.connectivity.registry import Estimator
from fcverse.methods.connectivity.scan import Estimate, Fit, Scan
from fcverse.pipeline.records import ScanRecord, scans_of

NANOSECONDS = {
    "pearson": (25, 0.02, 0),
    "spearman": (60, 0.12, 0),
    "partial": (45, 0, 1),
    "tikhonov": (150, 0, 4),
    "coherence": (120, 0.02, 0.4),
    "mi_frequency": (70, 0.28, 0),
    "mi_time": (40, 0.18, 0.2),
    "wavelet_coherence": (2300, 0.4, 4.5),
    "tangent": (120, 0, 6),
    "shrinkage": (240, 0, 4),
    "group_shrinkage": (300, 0, 8),
    "pca": (260, 0, 4),
    "cautious_pca": (620, 0, 5),
    "factor": (300, 0, 170),
    "graphical_lasso": (300, 0, 80),
    "ledoit_wolf": (50, 0, 0.7),
    "rie": (320, 0.3, 2.5),
}
"""A scan, for each of frames x parcels, frames x parcels^2 and parcels^3, by the name of the function."""


@dataclass(frozen=True)
class Estimation:
    """An estimator, as a job runs it."""

    method: Method
    fit: Method | None
    spectral: bool

    @classmethod
    def of(cls, level: Level[Estimator]) -> Self:
        return cls(level.method, Method(level.entry.fit) if level.entry.fit else None, level.entry.spectral)

    def fit_cohort(self, scans: Sequence[Scan]) -> Fit | None:
        return fit_cohort(self.fit.function, scans, self.method.options) if self.fit else None

    def estimate(self, scan: Scan, fit: Fit | None) -> Estimate:
        return estimate(self.method.function, scan, self.method.options, fit)


@dataclass(frozen=True)
class FcSpec:
    estimator: Estimation
    scale: Literal["r", "z"]
    average_runs: bool


def estimating_seconds(estimator: Estimation, size: Size) -> float:
    """For one scan."""
    by_value, by_product, by_cube = NANOSECONDS.get(estimator.method.function.partition(":")[2], (500, 1, 10))
    return 5e-4 + 1e-9 * (size.values * (10 + by_value + by_product * size.parcels) + by_cube * size.parcels**3)


def _cost(spec: FcSpec, size: Size) -> Cost:
    memory = size.values * 1e-4 + size.edges * 4e-4
    return Cost(size.scans * estimating_seconds(spec.estimator, size), memory, size.scans * size.edges * 8e-6)


FC = Stage("fc", _cost)


class Triangles(Sequence[Floats]):
    """The edges of each scan, in the order of `numpy.triu_indices(n, 1)`; read at each access."""

    def __init__(self, fc: Result, records: Sequence[ScanRecord] | None = None) -> None:
        self._fc = fc
        self.records = scans_of(fc) if records is None else records
        self.parcels: dict[str, list[Any]] = fc.note("parcels")
        self.n = len(self.parcels["names"])
        self.scale: str = fc.stamp["spec"]["scale"]

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        return self._fc[f"fc/{self.records[index].id}"]

    def blocks(self) -> Iterator[Floats]:
        """Scans x some consecutive edges. Every block but the last is a multiple of 8 wide."""
        return self._fc.blocks([f"fc/{record.id}" for record in self.records])

    def as_r(self, edges: Floats) -> Floats:
        """Edges on an unbounded scale (Fisher's z, tangent) are read as z."""
        return np.tanh(edges) if self.scale == "z" else edges


def on_shared_scans(first: Result, second: Result) -> tuple[Triangles, Triangles]:
    """Two cells of one parcellation, cut to the scans that both kept."""
    others = {record.id for record in scans_of(second)}
    shared = [record for record in scans_of(first) if record.id in others]
    if not shared:
        raise Infeasible("the two estimators share no scan")
    return Triangles(first, shared), Triangles(second, shared)
