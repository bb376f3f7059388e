"""Reads an FC cell for prediction: on the z scale, with the runs of each session averaged."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby

import numpy as np

from fcverse.analyses.prediction.analysis import Data
from fcverse.core.arrays import Floats, Ints, Row
from fcverse.engine.task import Task
from fcverse.methods.connectivity.estimate import LARGEST_R, estimate, fit_cohort
from fcverse.methods.prediction.validation import Edges
from fcverse.pipeline.cleaned import CleanedScans
from fcverse.pipeline.matrices import Triangles
from fcverse.pipeline.sessions import mean_edges, mean_record, session_of
from fcverse.pipeline.sheets import design_of, section


def read_cell(task: Task) -> tuple[Data, list[Row]]:
    """The data, and the record of each of its rows. A job that needs `signals` refits its estimator."""
    fc = task.open("fc")
    triangles = Triangles(fc)
    numbered = sorted(enumerate(triangles.records), key=lambda item: session_of(item[1]))
    runs = [[index for index, _ in group] for _, group in groupby(numbered, lambda item: session_of(item[1]))]
    units = [_merged([triangles.records[index] for index in indices]) for indices in runs]

    def edges_of(read: Callable[[int], Floats]) -> Edges:
        def edges(rows: Ints) -> Floats:
            values = np.empty((len(rows), triangles.n * (triangles.n - 1) // 2))
            for session, row in zip(values, rows, strict=True):
                session[:] = np.mean([_as_z(read(index), triangles.scale) for index in runs[row]], axis=0)
            return np.ascontiguousarray(values.T)

        return edges

    def refit(rows: Ints) -> Edges:
        signals, method = task.open("signals"), fc.stamp["spec"]["estimator"]
        by_id = {record["id"]: record for record in signals.note("scans")}

        def scans(records: Sequence[Row]) -> CleanedScans:
            return CleanedScans(
                signals, [by_id[part] for record in records for part in record["parts"]], method["spectral"]
            )

        fit = fit_cohort(method["fit"], scans([units[row] for row in rows]), method["options"])
        upper = np.triu_indices(triangles.n, 1)

        @cache
        def read(index: int) -> Floats:
            parts = scans([triangles.records[index]])
            found = [estimate(method["function"], parts[part], method["options"], fit) for part in range(len(parts))]
            return mean_edges([one.matrix[upper] for one in found], triangles.scale)

        return edges_of(read)

    sheet = task["sheet"]
    data = Data(
        design_of(sheet, units),
        section(sheet, "outcomes", units),
        list(triangles.parcels["names"]),
        edges_of(triangles.__getitem__),
        refit if "signals" in task.job.needs else None,
    )
    return data, units


def _merged(records: Sequence[Row]) -> Row:
    """Its dof is the sum over the runs."""
    return mean_record(records) | {"parts": [part for record in records for part in record["parts"]]}


def _as_z(edges: Floats, scale: str) -> Floats:
    return edges if scale == "z" else np.arctanh(np.clip(edges, -LARGEST_R, LARGEST_R))
