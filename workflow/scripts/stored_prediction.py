"""Applies another study's models to an FC cell."""

from pathlib import Path

from fcverse.analyses.prediction.cell import read_cell
from fcverse.analyses.prediction.transfer import read_models, transfer
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.records import left_out


def run(task: Task, out: Writer) -> None:
    data, units = read_cell(task)
    with task.open("fc") as fc:
        trained = read_models(task["model"] and Path(task["model"]), fc.stamp["spec"]["estimator"])
    rows, shared = transfer(trained, data, task["options"], task["same_people"])
    reason = "this subject, or a relative, trained the stored model"
    out.tables({"prediction": rows, "excluded": [left_out(units[row], "stored prediction", reason) for row in shared]})
