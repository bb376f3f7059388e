"""Compares estimators by their agreement with structure."""

import pandas as pd

from fcverse.analyses.structure.compare import ScanScores, compare_estimators
from fcverse.analyses.structure.stages import TestsSpec
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.records import scans_of


def run(spec: TestsSpec, task: Task, out: Writer) -> None:
    tables = []
    for group in spec.groups:
        cells, cuts = {}, []
        for place, job in group:
            if (result := task.open_if_made(job)) and not result.skipped:
                scans, cuts = scans_of(result), result.note("cuts")
                ids, subjects = [scan.id for scan in scans], [scan.subject for scan in scans]
                cells[place["estimator"]] = ScanScores(ids, subjects, result["chi"], result["coupling"])
        shared = {axis: level for axis, level in group[0].place.items() if axis != "estimator"}
        tables.append(compare_estimators(cells, cuts).assign(**shared))
    table, why = pd.concat(tables), "no two estimators share two subjects with a structural matrix"
    out.tables({"structure_tests": table}, {"structure_tests": why} if table.empty else {})
