"""Finds the cell to export, and checks that its results are those of the study as it now stands."""

from dataclasses import dataclass

from fcverse.core.arrays import Row
from fcverse.core.errors import InputError, suggest
from fcverse.engine.jobs import Job, result_path
from fcverse.engine.results import Damaged, Result
from fcverse.engine.state import open_current
from fcverse.pipeline.plan import Cell, Plan
from fcverse.study.study import Multiverse, Study


@dataclass(frozen=True)
class Chosen:
    study: Study
    multiverse: Multiverse
    plan: Plan
    cell: Cell
    jobs: dict[str, Job]
    """By name: the cell's own, and all that it rests on."""
    recommended: list[Row]
    """The rows of recommendation.tsv that name it."""

    @property
    def has_graphs(self) -> bool:
        return self.cell.place["metric"] != "edges"

    def job(self, stage: str) -> Job:
        return next(job for job in self.jobs.values() if job.stage == stage)

    def open(self, stage: str) -> Result:
        return _current(self.plan, self.job(stage))


def choose(study: Study, plan: Plan, wanted: str | None) -> Chosen:
    if study.multiverse is None:
        raise InputError(f"{study.files.label} has no scans, so it has no cell to export.")
    cells = {cell.id: cell for cell in plan.cells}
    try:
        with _current(plan, plan.jobs["verdict"]) as verdict:
            rows = verdict.table("recommendation")
    except InputError:
        if wanted is None:
            raise
        rows = []
    if wanted is None:
        main = next(row for row in rows if row["main"])
        if (wanted := main["cell"]) is None:
            raise InputError(f"{main['text']} {main['doubt']} Name a cell with --cell, such as {next(iter(cells))}")
    targets = {str(result_path(plan.root, cell.job)): cell for cell in reversed(plan.cells)}
    if (cell := cells.get(wanted) or cells.get(f"{wanted}/edges") or targets.get(wanted)) is None:
        raise InputError(f"--cell: {wanted!r} is not a cell of {study.config.name}. {suggest(wanted, cells)}")
    with _current(plan, plan.jobs[cell.job]) as scored:
        if scored.skipped:
            raise InputError(f"{cell.id} was skipped, so there is nothing to export: {scored.stamp['reason']}")
    jobs, waiting = dict[str, Job](), [plan.jobs[cell.job]]
    while waiting:
        if (job := waiting.pop()).name not in jobs:
            jobs[job.name] = job
            waiting += [plan.jobs[name] for name in job.needs.values()]
    named = [row for row in rows if row["cell"] in (cell.id, cell.same_as)]
    return Chosen(study, study.multiverse, plan, cell, jobs, named)


def _current(plan: Plan, job: Job) -> Result:
    try:
        return open_current(plan.root, job)
    except FileNotFoundError:
        state = "does not exist. Run the study first, and export from the folder that it ran in"
    except Damaged:
        state = "is damaged, or was made from other data, options or code. Run the study again first"
    raise InputError(f"{result_path(plan.root, job.name)} {state}.")
