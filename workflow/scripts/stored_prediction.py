"""Applies another study's models to an FC cell."""

from fcverse.analyses.prediction.cell import read_cell
from fcverse.analyses.prediction.plan import PredictionSpec
from fcverse.analyses.prediction.transfer import read_models, transfer
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.records import LeftOut, excluded_table


def run(spec: PredictionSpec, task: Task, out: Writer) -> None:
    data, units = read_cell(spec, task)
    trained = read_models(spec.model, spec.estimator)
    rows, shared = transfer(trained, data, spec.options, spec.same_people)
    reason = "this subject, or a relative, trained the stored model"
    out.tables(
        {
            "prediction": rows,
            "excluded": excluded_table(LeftOut(units[row], "stored prediction", reason) for row in shared),
        }
    )
