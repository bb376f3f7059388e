"""Tests the effect of a group or trait on every global metric of every cell."""

from fcverse.analyses.hypothesis.subjects import subjects_of
from fcverse.analyses.hypothesis.tables import hypothesis_tables
from fcverse.analyses.verdict.plan import HypothesisSpec
from fcverse.analyses.verdict.sample import shared_scans, why_apart
from fcverse.analyses.verdict.stored import Finished
from fcverse.core.arrays import Floats, Row
from fcverse.core.errors import Infeasible
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.records import scans_of


def run(spec: HypothesisSpec, task: Task, out: Writer) -> None:
    finished, options, metrics = Finished(task, spec.compared), spec.options, spec.metrics
    shared = shared_scans((cell.scans for cell in finished), spec.max_loss)
    if not shared:
        raise Infeasible("no graph cell has a result")
    curves: dict[str, list[tuple[Row, Floats | None]]] = {metric: [] for metric in metrics}
    for fc, cells in finished.by_source.items():
        rows = finished.sources[fc].rows(shared)
        for cell in cells:
            start = cell.place | {"cell": cell.id, "flags": cell.flags, "reason": why_apart(cell.scans, shared)}
            with task.open(cell.values) as measured:
                for metric in (name for name, level in metrics.items() if level == cell.place["metric"]):
                    curves[metric].append((start, None if start["reason"] else measured[f"values/{metric}"][rows]))
    fc, cell = finished.first_with(shared)
    with task.open(cell.values) as measured:
        every = scans_of(measured)
    records = [every[row] for row in finished.sources[fc].rows(shared)]
    sheet, variable, fixed = spec.sheets[spec.sheet_of[fc]]
    (tested,) = sheet.values(variable, records).values()
    subjects = subjects_of(finished.design(shared), tested, sheet.values(fixed, records), options["task"])
    out.tables(hypothesis_tables(curves, subjects, options, spec.seed, finished.missing))
