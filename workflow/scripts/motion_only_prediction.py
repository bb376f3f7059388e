"""Predicts each outcome from the connectivity of series that hold nothing but motion."""

from fcverse.analyses.prediction.analysis import Predictor
from fcverse.analyses.prediction.cell import read_cell
from fcverse.analyses.prediction.stages import PredictionSpec
from fcverse.engine.results import Writer
from fcverse.engine.task import Task


def run(spec: PredictionSpec, task: Task, out: Writer) -> None:
    tests, _ = Predictor(read_cell(spec, task)[0], spec.settings).validate()
    with task.open("fc") as fc:
        excluded = fc.frame("excluded").assign(left_out_of="motion-only control")
    out.tables({"prediction_motion_only": tests.rows, "excluded": excluded})
