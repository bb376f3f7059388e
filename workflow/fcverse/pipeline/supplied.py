"""Takes the matrices that a user supplies through the stages that are there for series.

The signals stage has nothing to clean, and only lists the scans. The FC stage runs an estimator that returns what it is
given. So every later stage finds the results that it would find for series.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np

from fcverse.core.errors import Infeasible
from fcverse.engine.jobs import digest
from fcverse.engine.results import Result, Writer
from fcverse.engine.task import Task
from fcverse.methods.connectivity.scan import CLASSIC_BAND, Scan
from fcverse.methods.signals.options import DenoiseOptions
from fcverse.methods.signals.registry import BANDS, DENOISE
from fcverse.pipeline.fc import Estimation
from fcverse.pipeline.records import ScanRecord, excluded_table, scans_of
from fcverse.pipeline.signals import NO_SERIES, CleanedScans, SignalsSpec


def require_no_cleaning(spec: SignalsSpec) -> None:
    asked = {
        "denoising": spec.step or spec.denoise != DenoiseOptions(**DENOISE.resolve("none").options),
        "a band": spec.band != BANDS.resolve("none").method,
        "a part of a scan": spec.cut,
    }
    if what := [name for name, wanted in asked.items() if wanted]:
        raise Infeasible(f"{what[0]} needs series, and {NO_SERIES}")


def require_served(estimator: Estimation, supplied: Collection[str]) -> None:
    """`supplied` are the estimators of which the cell's scans have matrices; none if they are series."""
    name = estimator.method.options.get("matrices")
    if name is None and supplied:
        raise Infeasible(f"this estimator needs series, and {NO_SERIES} ({', '.join(sorted(supplied))})")
    if name is not None and name not in supplied:
        raise Infeasible(f"no row of the scan table gives a matrix of {name!r} for this parcellation and variant")


def listed_matrices(records: Sequence[ScanRecord]) -> list[ScanRecord]:
    """Where every row gives its frames, those less its regressors stand for the freedom."""
    if all(record.frames > record.source_regressors for record in records):
        return [replace(one, kept_frames=one.frames, dof=one.frames - one.source_regressors) for one in records]
    return [replace(record, frames=0, kept_frames=0, dof=math.nan) for record in records]


def list_matrices(spec: SignalsSpec, series: Result, records: Sequence[ScanRecord], out: Writer) -> None:
    """Write the signals result."""
    require_no_cleaning(spec)
    out.note("scans", listed_matrices(records))
    out.note("parcels", series.note("parcels"))
    out.note("band", [None, None])
    out.tables({"excluded": excluded_table([])})


def scans_for(estimator: Estimation, task: Task) -> CleanedScans:
    """What the FC stage gives its estimator."""
    signals, series = task.open("signals"), task.open("series")
    prefix = f"matrix/{scans_of(signals)[0].variant}/"
    require_served(estimator, {name.rpartition("/")[0] for name in series.names(prefix)})
    if name := estimator.method.options.get("matrices"):
        return SuppliedMatrices(signals, series, f"{prefix}{name}/")
    return CleanedScans(signals, series, task.open_if_needed("motion"), estimator.spectral)


class SuppliedMatrices(CleanedScans):
    """Each scan that has a matrix under `prefix`, with that matrix in place of its series."""

    def __init__(self, signals: Result, series: Result, prefix: str) -> None:
        self.signals, self._series, self._prefix = signals, series, prefix
        self._columns = signals.note("parcels")["columns"]
        self.records = [record for record in scans_of(signals) if prefix + record.id in series]
        self.keys = {
            record.id: digest([sha256(self[row].series.tobytes()).hexdigest(), vars(record)])
            for row, record in enumerate(self.records)
        }

    def __getitem__(self, index: Any) -> Any:
        record = self.records[index]
        matrix = self._series[self._prefix + record.id][np.ix_(self._columns, self._columns)]
        return Scan(matrix, record.tr, CLASSIC_BAND, record.subject)
