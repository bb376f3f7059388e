"""Predicts each outcome from the connectivity of series that hold nothing but motion."""

import numpy as np

from fcverse.analyses.prediction.analysis import predict_among
from fcverse.analyses.prediction.cell import read_cell
from fcverse.analyses.prediction.plan import PredictionSpec
from fcverse.engine.results import Writer
from fcverse.engine.task import Task


def run(spec: PredictionSpec, task: Task, out: Writer) -> None:
    data, units = read_cell(spec, task)
    with task.open("fc") as fc:
        excluded = [row | {"left_out_of": "motion-only control"} for row in fc.table("excluded")]
    rows = predict_among(data, spec.options, np.ones(len(units), bool))
    out.tables({"prediction_motion_only": rows, "excluded": excluded})
