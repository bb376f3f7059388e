"""Scores the metrics and graphs of a cell."""

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.scores.metrics import score_metrics
from fcverse.pipeline.cells import store_cell
from fcverse.pipeline.sheets import design_of, parcels_of


def run(task: Task, out: Writer) -> None:
    with task.open("metrics") as measured:
        values = {name: measured[f"values/{name}"] for name in measured.names("values/")}
        design = design_of(task["sheet"], measured.note("scans"))
        parcels = parcels_of(task["parcels"], measured.note("parcels"))
        scored = score_metrics(values, measured["similarity"], design, parcels, task["scores"], task["seed"])
        store_cell(out, scored, measured, design, task["scores"])
