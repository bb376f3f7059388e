"""Correlates the edge weights of two estimators."""

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.scores.agreement import edge_agreement
from fcverse.pipeline.matrices import on_shared_scans


def run(task: Task, out: Writer) -> None:
    out.tables({"estimator_agreement": [edge_agreement(*on_shared_scans(task.open("first"), task.open("second")))]})
