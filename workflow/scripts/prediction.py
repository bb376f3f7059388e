"""Predicts each outcome from an FC cell, and stores the models for other studies."""

from fcverse.analyses.prediction.analysis import predict_cell
from fcverse.analyses.prediction.cell import read_cell
from fcverse.analyses.prediction.saved import save_findings
from fcverse.analyses.prediction.stages import PredictionSpec
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.records import LeftOut, excluded_table


def run(spec: PredictionSpec, task: Task, out: Writer) -> None:
    cell, records = read_cell(spec, task)
    found = predict_cell(cell, spec.settings)
    excluded = excluded_table(LeftOut(records[row], f"prediction of {name}", why) for row, name, why in found.left_out)
    unnamed = spec.settings.options.networks and cell.parcels.network is None
    why_empty = {"prediction_networks": "the parcels have no network"} if unnamed else {}
    out.tables(found.tables | {"excluded": excluded}, why_empty)
    save_findings(out, found, cell, spec.estimator.method)
