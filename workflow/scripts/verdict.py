"""Ranks the pipelines of a study and recommends one."""

from fcverse.analyses.verdict.gather import gather_verdict
from fcverse.analyses.verdict.plan import VerdictSpec
from fcverse.engine.results import Writer
from fcverse.engine.task import Task


def run(spec: VerdictSpec, task: Task, out: Writer) -> None:
    out.tables(*gather_verdict(spec, task))
