"""Applies another study's models to an FC cell."""

from fcverse.analyses.prediction.cell import read_cell
from fcverse.analyses.prediction.saved import save_tests
from fcverse.analyses.prediction.stages import PredictionSpec
from fcverse.analyses.prediction.transfer import read_models, transfer
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.records import LeftOut, excluded_table


def run(spec: PredictionSpec, task: Task, out: Writer) -> None:
    cell, records = read_cell(spec, task)
    tests, shared = transfer(read_models(spec), cell, spec.settings)
    save_tests(out, tests)
    reason = "this subject, or a relative, trained the stored model"
    out.tables({"excluded": excluded_table(LeftOut(records[row], "stored prediction", reason) for row in shared)})
