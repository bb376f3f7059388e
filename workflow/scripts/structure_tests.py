"""Compares estimators by their agreement with structure."""

from fcverse.analyses.structure.compare import ScanScores, compare_estimators
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.study.axes import AXES


def run(task: Task, out: Writer) -> None:
    rows = []
    for levels, jobs in task["groups"]:
        cells, cuts = {}, []
        for name, estimator in jobs:
            if (result := task.open_if_made(name)) is None:
                continue
            with result:
                if not result.skipped:
                    ids, subjects = ([scan[key] for scan in result.note("scans")] for key in ("id", "subject"))
                    cells[estimator] = ScanScores(ids, subjects, result["chi"], result["coupling"])
                    cuts = result.note("cuts")
        place = dict(zip(AXES, levels, strict=False)) | {"metric": "edges"}
        rows += [place | row for row in compare_estimators(cells, cuts)]
    why = {} if rows else {"structure_tests": "no two estimators share two subjects with a structural matrix"}
    out.tables({"structure_tests": rows}, why)
