"""Scores the metrics and graphs of a cell."""

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.scores.metrics import score_metrics
from fcverse.pipeline.records import scans_of
from fcverse.pipeline.scores import ScoringSpec, store_cell
from fcverse.pipeline.sheets import parcels_of


def run(spec: ScoringSpec, task: Task, out: Writer) -> None:
    with task.open("metrics") as measured:
        values = {name: measured[f"values/{name}"] for name in measured.names("values/")}
        design = spec.sheet.design(scans_of(measured))
        parcels = parcels_of(spec.parcels, measured.note("parcels"))
        scored = score_metrics(
            values, measured["similarity"], design, parcels, spec.scores.model_dump(mode="json"), spec.seed
        )
        store_cell(out, scored, measured, design, spec.scores)
