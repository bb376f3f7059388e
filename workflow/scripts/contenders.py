"""Scores an FC cell and its graph cells on the shared scans, and in each half-sample of their subjects."""

from fcverse.analyses.verdict.contenders import SharedSample, score_contenders
from fcverse.analyses.verdict.plan import ContendersSpec
from fcverse.engine.results import Writer
from fcverse.engine.task import Task


def run(spec: ContendersSpec, task: Task, out: Writer) -> None:
    with task.open("sample") as sample:
        shared = SharedSample(**sample.note("shared"))
    score_contenders(spec, shared, task, out)
