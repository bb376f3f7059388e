"""Correlates the edge weights of two estimators."""

import pandas as pd

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.scores.agreement import edge_agreement
from fcverse.pipeline.fc import on_shared_scans


def run(spec: None, task: Task, out: Writer) -> None:
    found = edge_agreement(*on_shared_scans(task.open("first"), task.open("second")))
    out.tables({"estimator_agreement": pd.DataFrame([found])})
