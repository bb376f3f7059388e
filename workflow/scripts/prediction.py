"""Predicts each outcome from an FC cell, and stores the models for other studies."""

import numpy as np

from fcverse.analyses.prediction.analysis import predict_cell
from fcverse.analyses.prediction.cell import read_cell
from fcverse.analyses.prediction.plan import PredictionSpec
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.records import LeftOut, excluded_table
from fcverse.pipeline.sheets import parcels_of


def run(spec: PredictionSpec, task: Task, out: Writer) -> None:
    data, units = read_cell(spec, task)
    with task.open("fc") as fc:
        parcels, estimator = parcels_of(spec.parcels, fc.note("parcels")), spec.estimator.method
    found = predict_cell(data, parcels, spec.options)
    excluded = excluded_table(LeftOut(units[row], f"prediction of {name}", why) for row, name, why in found.left_out)
    unnamed = spec.options["networks"] and parcels.network is None
    out.tables(
        found.tables | {"excluded": excluded}, {"prediction_networks": "the parcels have no network"} if unnamed else {}
    )

    families = [] if data.design.family is None else np.unique(data.design.family).tolist()
    out.note("training", {"subjects": np.unique(data.design.subject), "families": families, "estimator": estimator})
    out.note("parcels", {"names": data.names})
    out.note("held_out_labels", [labels for labels, _ in found.held_out])
    out.array("held_out", [values for _, values in found.held_out])
    for outcome, signs in found.consensus.items():
        out.array(f"consensus/{outcome}", signs)
    for outcome, models in found.models.items():
        for kind, model in models.items():
            out.array(f"{kind}/{outcome}/signs", model.signs)
            out.array(f"{kind}/{outcome}/coefficients", model.coefficients)
