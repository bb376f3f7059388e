"""Reads the models that another study stored, and tests them on subjects whom that study never saw."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fcverse.analyses.prediction.analysis import GROUP_FITTED, Analysis, Data, commonest_reason, labelled
from fcverse.core.arrays import Ints, Row
from fcverse.core.errors import Infeasible, InputError
from fcverse.engine.results import Damaged, open_result
from fcverse.io.subjects import bare
from fcverse.methods.prediction.accuracy import no_rows
from fcverse.methods.prediction.stored import StoredModel, apply_model
from fcverse.pipeline.fc import Estimation

KINDS = ("stored", "stored_consensus")


@dataclass(frozen=True)
class Trained:
    why_none: str
    """The reason to give for a model that is absent."""
    models: dict[tuple[str, str], StoredModel] = field(default_factory=dict)
    """By kind and case-folded outcome."""
    parcels: list[str] = field(default_factory=list)
    subjects: list[str] = field(default_factory=list)
    families: list[str] = field(default_factory=list)


def read_models(path: Path | None, estimator: Estimation) -> Trained:
    """The models of the other study's prediction result, if they suit this cell's estimator."""
    if estimator.fit:
        return Trained(GROUP_FITTED)
    if path is None:
        return Trained("the other study has no such cell")
    try:
        with open_result(path) as result:
            if result.skipped:
                return Trained(f"the other study skipped this cell: {result.stamp['reason']}")
            training = result.note("training")
            if training["estimator"]["options"] != estimator.method.options:
                return Trained("the other study's estimator of this name has other options")
            models = {
                (kind, outcome.casefold()): StoredModel(
                    *(result[f"{kind}/{outcome}/{part}"] for part in ("signs", "coefficients"))
                )
                for kind in KINDS
                for outcome in {name.rpartition("/")[0] for name in result.names(f"{kind}/")}
            }
            names = result.note("parcels")["names"]
    except (Damaged, KeyError):  # a job that lets Damaged through deletes the file, and this one is not ours
        raise InputError(f"{path} is damaged, or is not a prediction result. Run its study again.") from None
    return Trained(
        "the other study has no such model of this outcome", models, names, training["subjects"], training["families"]
    )


def transfer(trained: Trained, data: Data, options: Mapping[str, Any], same_people: bool) -> tuple[list[Row], Ints]:
    """The rows of the prediction table, and the rows of the design that are left out as known to the model."""
    design = data.design
    known = np.isin(list(map(bare, design.subject.tolist())), list(map(bare, trained.subjects)))
    if design.family is not None:
        known = np.isin(design.family, [*trained.families, *design.family[known]])
    known &= same_people
    analysis = None if known.all() else Analysis(data, options, ~known)
    rows = []
    for name in data.outcomes:
        target = analysis.target(name) if analysis else None
        for kind in KINDS:
            try:
                if (model := trained.models.get((kind, name.casefold()))) is None:
                    raise Infeasible(trained.why_none)
                if analysis is None or target is None:
                    raise Infeasible(
                        "every subject shares an identifier with the other study; if they are other people, set "
                        "same_ids_same_people to false"
                    )
                if not target.sessions:
                    raise Infeasible(commonest_reason(target))
                found = apply_model(model.on_parcels(trained.parcels, data.names), target, analysis.edges).rows()
                rows += [labelled(target, kind, row) for row in found]
            except Infeasible as reason:
                rows += [
                    {"outcome": name, "model": row["model"], "validation": kind, **row} for row in no_rows(str(reason))
                ]
    return rows, np.flatnonzero(known)
