"""Scores the metrics and graphs of a cell."""

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.scores.cell import score_metrics
from fcverse.pipeline.records import scans_of
from fcverse.pipeline.scores import ScoringSpec, require_edges, store_cell
from fcverse.pipeline.sheets import parcels_of


def run(spec: ScoringSpec, task: Task, out: Writer) -> None:
    with task.open("metrics") as measured:
        require_edges(measured)
        values, records = {name: measured[f"values/{name}"] for name in measured.names("values/")}, scans_of(measured)
        design, parcels = spec.sheet.design(records), parcels_of(spec.parcels, measured.note("parcels"))
        alike, mean_fc = measured["similarity"], measured["mean_fc"]
        scored = score_metrics(values, alike, mean_fc, design, parcels, spec.scores, spec.seed)
        store_cell(out, scored, measured, records, design, spec.scores)
