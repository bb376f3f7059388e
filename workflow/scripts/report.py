"""Writes report.html, and the figures of the confound as files."""

import pandas as pd

from fcverse.core.atomic import write_bytes
from fcverse.engine.jobs import result_path
from fcverse.engine.results import Writer
from fcverse.engine.state import statuses
from fcverse.engine.task import Task
from fcverse.report.page import page
from fcverse.report.plan import ReportSpec
from fcverse.results.figures import confound
from fcverse.results.figures.figure import save
from fcverse.results.study import StudyResults, open_study


def run(spec: ReportSpec, task: Task, out: Writer) -> None:
    study = _study(spec, task)
    write_bytes(task.root / "report.html", page(study, spec.rerun, _stopped(spec, task)))
    out.vouch("report.html")
    for figure in confound.FIGURES:
        paths = [f"figures/{figure.name}.{kind}" for kind in ("svg", "png")]
        if figure.views(study):
            save(figure.chart(study, {}), *(task.root / path for path in paths))
            out.vouch(*paths)
        elif study.files:
            for path in paths:
                (task.root / path).unlink(missing_ok=True)


def _study(spec: ReportSpec, task: Task) -> StudyResults:
    """If the tables were not made, those of an earlier run must not pass for this one's."""
    if (tables := task.open_if_made("tables")) is None:
        return StudyResults(task.root, {"config": {"name": spec.name}, "files": []})
    with tables:
        return open_study(task.root)


def _stopped(spec: ReportSpec, task: Task) -> pd.DataFrame:
    """The jobs, other than cells, whose rows the tables lack."""
    status = statuses(task.root, task.plan.job)
    rows = [
        (name, state.status, state.reason or None, str(result_path(task.root, name)))
        for name in ([*spec.others, "tables"] if task.partial else [])
        if (state := status(name)).status in ("failed", "pending")
    ]
    return pd.DataFrame(rows, columns=["cell", "status", "reason", "target"])
