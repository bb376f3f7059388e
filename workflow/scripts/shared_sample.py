"""Settles the scans on which the verdict compares pipelines."""

from fcverse.analyses.verdict.contenders import settle_sample
from fcverse.analyses.verdict.plan import SharedSampleSpec
from fcverse.engine.results import Writer
from fcverse.engine.task import Task


def run(spec: SharedSampleSpec, task: Task, out: Writer) -> None:
    out.note("shared", settle_sample(spec, task))
