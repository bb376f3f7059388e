"""Reads an FC cell for prediction: on the z scale, with the runs of each session averaged."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby

import numpy as np

from fcverse.analyses.prediction.analysis import Data
from fcverse.analyses.prediction.plan import PredictionSpec
from fcverse.core.arrays import Floats, Ints
from fcverse.engine.task import Task
from fcverse.methods.prediction.validation import Edges
from fcverse.pipeline.fc import Triangles
from fcverse.pipeline.records import ScanRecord
from fcverse.pipeline.sessions import as_z, mean_edges, mean_record, session_of
from fcverse.pipeline.signals import CleanedScans


def read_cell(spec: PredictionSpec, task: Task) -> tuple[Data, list[ScanRecord]]:
    """The data, and the record of each of its rows. A job that needs `signals` refits its estimator."""
    fc = task.open("fc")
    triangles = Triangles(fc)
    numbered = sorted(enumerate(triangles.records), key=lambda item: session_of(item[1]))
    runs = [[index for index, _ in group] for _, group in groupby(numbered, lambda item: session_of(item[1]))]
    units = [mean_record([triangles.records[index] for index in indices]) for indices in runs]

    def edges_of(read: Callable[[int], Floats]) -> Edges:
        def edges(rows: Ints) -> Floats:
            values = np.empty((len(rows), triangles.n * (triangles.n - 1) // 2))
            for session, row in zip(values, rows, strict=True):
                session[:] = np.mean([as_z(read(index), triangles.scale) for index in runs[row]], axis=0)
            return np.ascontiguousarray(values.T)

        return edges

    def refit(rows: Ints) -> Edges:
        cleaned = CleanedScans.of_task(task, spec.estimator.spectral)

        def scans(records: Sequence[ScanRecord]) -> CleanedScans:
            return cleaned.only([part for record in records for part in record.parts])

        fit = spec.estimator.fit_cohort(scans([units[row] for row in rows]))
        upper = np.triu_indices(triangles.n, 1)

        @cache
        def read(index: int) -> Floats:
            parts = scans([triangles.records[index]])
            found = [spec.estimator.estimate(parts[part], fit) for part in range(len(parts))]
            return mean_edges([one.matrix[upper] for one in found], triangles.scale)

        return edges_of(read)

    data = Data(
        spec.sheet.design(units),
        spec.sheet.values(spec.outcomes, units),
        list(triangles.parcels["names"]),
        edges_of(triangles.__getitem__),
        refit if "signals" in task.job.needs else None,
    )
    return data, units
