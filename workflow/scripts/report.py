"""Writes report.html."""

from fcverse.core.arrays import Row
from fcverse.core.atomic import write_bytes
from fcverse.engine.jobs import result_path
from fcverse.engine.results import Damaged, Result, Writer
from fcverse.engine.state import open_current, statuses
from fcverse.engine.task import Task
from fcverse.pipeline.scores import ScoringSpec
from fcverse.pipeline.sheets import parcels_of
from fcverse.report.contents import contents
from fcverse.report.opening import opening
from fcverse.report.page import page
from fcverse.report.plan import ReportSpec
from fcverse.report.written import Written
from fcverse.stats.design import Parcels


def run(spec: ReportSpec, task: Task, out: Writer) -> None:
    path, about = task.root / "report.html", spec.about
    path.unlink(missing_ok=True)  # if this job fails, an earlier run's page must not pass for this one's
    scored_by = {cell.id: cell.job for cell in spec.cells}

    def opened(cell: str) -> tuple[Result, Parcels]:
        job = task.plan.job(scored_by[cell])
        result = open_current(task.root, job)
        return result, parcels_of(task.plan.spec(job.spec, ScoringSpec).parcels, result.note("parcels"))

    tables, stopped = _tables(task), _stopped(spec, task)
    found = contents(tables, about, stopped, opened)
    first_screen = opening(tables, about, found["statuses"], stopped)
    write_bytes(path, page(about["name"], about["version"], first_screen, found))
    out.vouch(path.name)


def _tables(task: Task) -> Written:
    if (result := task.open_if_made("tables")) is None:
        return Written(task.root, [])
    with result:
        paths = result.note("written")
    if lost := [path for path in paths if not (task.root / path).is_file()]:
        raise Damaged(result.path, f"lists {lost[0]}, which is gone")
    return Written(task.root, paths)


def _stopped(spec: ReportSpec, task: Task) -> list[Row]:
    """The jobs, other than cells, whose rows the tables lack."""
    status = statuses(task.root, task.plan.job)
    return [
        {"cell": name, "status": state.status, "reason": state.reason, "target": str(result_path(task.root, name))}
        for name in ([*spec.others, "tables"] if task.partial else [])
        if (state := status(name)).status in ("failed", "pending")
    ]
