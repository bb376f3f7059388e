"""Everything that is predicted from one FC cell."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints, Row, Tables
from fcverse.methods.prediction.accuracy import Accuracy, no_rows
from fcverse.methods.prediction.networks import edges_by_pair, hub_rows, network_rows
from fcverse.methods.prediction.stored import StoredModel, fit_models
from fcverse.methods.prediction.target import Target, make_target, split_in_halves
from fcverse.methods.prediction.validation import Edges, Twofold, leave_one_out, twofold
from fcverse.stats.design import Covariates, Design, Parcels

GROUP_FITTED = "this estimator is fitted on the cohort, so it is validated on halves only"


@dataclass(frozen=True)
class Data:
    """A cell, with a row per subject and session."""

    design: Design
    outcomes: dict[str, Floats]
    names: list[str]
    """Of the parcels."""
    edges: Edges
    refit: Callable[[Ints], Edges] | None = None
    """For an estimator that is fitted on the cohort: the edges when it is fitted on these rows alone."""


@dataclass
class Findings:
    tables: Tables = field(default_factory=lambda: defaultdict(list))
    left_out: list[tuple[int, str, str]] = field(default_factory=list)
    """The row of the design, the outcome and the reason."""
    held_out: list[tuple[Row, Floats]] = field(default_factory=list)
    """Outcome, validation and session, with the observed and each model's predictions for the sorted subjects."""
    models: dict[str, dict[str, StoredModel]] = field(default_factory=dict)
    """By outcome and kind."""
    consensus: dict[str, Any] = field(default_factory=dict)
    """By outcome, the sign of each edge."""


class Analysis:
    """Prediction among some rows of a cell. `options` is the `prediction:` section, with the study's seed."""

    def __init__(self, data: Data, options: Mapping[str, Any], chosen: Bools | None = None) -> None:
        self.data, self.options = data, options
        self.rows = np.arange(len(data.design)) if chosen is None else np.flatnonzero(chosen)
        self.design = data.design.take(self.rows)
        self.first_half = split_in_halves(self.design, list(data.outcomes), options["seed"])
        self.covariates = self.design.covariates | self.design.site_covariate() if options["adjust"] else {}
        self.everything = np.arange(len(data.names) * (len(data.names) - 1) // 2)
        self.edges = self._among(data.edges)
        self._halves: tuple[Edges, Edges] | None = None

    def target(self, name: str, permutations: int | None = None, more: Covariates | None = None) -> Target:
        count = self.options["permutations"] if permutations is None else permutations
        outcome, covariates = self.data.outcomes[name][self.rows], self.covariates | (more or {})
        return make_target(self.design, name, outcome, covariates, self.first_half, count, self.options["seed"])

    def validate(self, target: Target, edge_sets: list[Ints]) -> tuple[dict[str, list[Accuracy]], Twofold | None]:
        """For each validation that can be run, the accuracy of all edges and then of each set."""
        found, halves, edge_sets = {}, None, [self.everything, *edge_sets]
        asked, threshold = self.options["validation"] if target.sessions else [], self.options["threshold"]
        if "loo" in asked and not self.data.refit:
            found["loo"] = leave_one_out(target, self.edges, edge_sets, threshold)
        if "twofold" in asked:
            halves = twofold(target, self._half_edges(), edge_sets, threshold, self.options["consensus"])
            found["twofold"] = halves.accuracies
        return found, halves

    def summary(self, target: Target, found: Mapping[str, list[Accuracy]]) -> Iterator[Row]:
        """A row for each validation and model, with the accuracy after adjusting for 1/dof where lengths differ."""
        lengths = self.design.length_covariate(self.options["dof_tolerance"])
        again = self.validate(self.target(target.name, 0, lengths), [])[0] if lengths else {}
        for validation in self.options["validation"]:
            if validation in found:
                rows = found[validation][0].rows()
            else:
                rows = no_rows(GROUP_FITTED if target.sessions else commonest_reason(target))
            adjusted = again[validation][0].mean_r()[:, 0].tolist() if validation in again else [None] * len(rows)
            for row, r in zip(rows, adjusted, strict=True):
                yield labelled(target, validation, row) | {"unequal_lengths": bool(lengths), "r_dof_adjusted": r}

    def _among(self, edges: Edges) -> Edges:
        return lambda rows: edges(self.rows[rows])

    def _half_edges(self) -> tuple[Edges, Edges]:
        if (refit := self.data.refit) is None:
            return self.edges, self.edges
        if self._halves is None:
            first, second = (self._among(refit(self.rows[half])) for half in (self.first_half, ~self.first_half))
            self._halves = first, second
        return self._halves


def labelled(target: Target, validation: str, row: Row) -> Row:
    return {"outcome": target.name, "model": row["model"], "validation": validation, **row} | {
        "adjusted_for": target.adjusted_for
    }


def commonest_reason(target: Target) -> str:
    reasons = list(target.left_out.values())
    return max(sorted(set(reasons)), key=reasons.count)


def predict_cell(data: Data, parcels: Parcels, options: Mapping[str, Any]) -> Findings:
    analysis, findings = Analysis(data, options), Findings()
    pairs = {}
    if options["networks"] and parcels.network is not None:
        pairs = edges_by_pair(parcels.network, options["unassigned"])
    tables = findings.tables
    for name in data.outcomes:
        target = analysis.target(name)
        found, halves = analysis.validate(target, list(pairs.values()))
        findings.left_out += [(row, name, reason) for row, reason in target.left_out.items()]
        tables["prediction"] += analysis.summary(target, found)
        for validation, (whole, *by_pair) in found.items():
            tables["prediction_sessions"] += [labelled(target, validation, row) for row in whole.session_rows()]
            tables["prediction_networks"] += [
                labelled(target, validation, row) for row in network_rows(list(pairs), by_pair)
            ]
            for session, values in zip(target.sessions, whole.held_out(), strict=True):
                findings.held_out.append(({"outcome": name, "validation": validation, **session.labels}, values))
                reason = f"under {validation}, the training set lacks this subject's site or category"
                findings.left_out += [
                    (row, name, reason) for row in session.rows[np.isnan(values[0, session.subjects])]
                ]
        if halves:
            findings.consensus[name] = halves.consensus
            tables["prediction_consensus"] += [
                labelled(target, "twofold", row) for row in halves.consensus_accuracy.rows()
            ]
            tables["prediction_hubs"] += [
                {"outcome": name} | row for row in hub_rows(halves.consensus, parcels, data.names)
            ]
        if target.sessions and not data.refit:
            findings.models[name] = fit_models(target, data.edges, options["threshold"], findings.consensus.get(name))
    if options["low_motion"] is not None:
        tables["prediction_low_motion"] = predict_among(
            data, options, still_subjects(data.design, options["low_motion"])
        )
    return findings


def predict_among(data: Data, options: Mapping[str, Any], chosen: Bools) -> list[Row]:
    """The rows of the main table for a subsample, which gets halves of its own."""
    if not chosen.any():
        rows = no_rows("no subject is in this subsample")
        return [
            {"outcome": name, "model": row["model"], "validation": validation, **row}
            for name in data.outcomes
            for validation in options["validation"]
            for row in rows
        ]
    analysis = Analysis(data, options, chosen)
    targets = map(analysis.target, data.outcomes)
    return [row for target in targets for row in analysis.summary(target, analysis.validate(target, [])[0])]


def still_subjects(design: Design, limit: float) -> Bools:
    """The rows of the subjects whose main motion measure is below the limit in every session."""
    motion = next(iter(design.motion.values()))
    return ~np.isin(design.subject, design.subject[~(motion < limit)])
