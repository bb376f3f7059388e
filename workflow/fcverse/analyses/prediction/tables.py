"""From the accuracies of one cell to its tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fcverse.analyses.prediction.contrasts import SESSION, HeldOutPredictions
from fcverse.core.arrays import Floats, Ints
from fcverse.methods.networks import Pair
from fcverse.methods.prediction.accuracy import MEASURES, Accuracy, p_values
from fcverse.methods.prediction.cpm import Signs, signed_degrees
from fcverse.methods.prediction.target import Outcome, Session
from fcverse.methods.prediction.validation import MODELS, Twofold, Validated
from fcverse.stats.design import Design, Parcels, codes
from fcverse.stats.resampling import unit_names

HUBS = 10
KEPT_VERSIONS = 200
"""So many null versions give the spread of a difference between two accuracies."""
_BLANK = {
    **dict.fromkeys(("model", "validation"), ""),
    **dict.fromkeys(("r", "p_permutation", "chance_r_95", "auc", "balanced_accuracy"), np.nan),
    **dict.fromkeys(("n_subjects", "n_in_group", "n_sessions", "n_edges", "empty_share"), np.nan),
    **dict.fromkeys(("other_group", "sessions", "adjusted_for", "reason", "not_curved"), ""),
    **dict.fromkeys(("n_comparable", "n_comparable_in_group"), np.nan),
}
"""The columns of the main table after the outcome and its group, with the value that stands for none."""


@dataclass(frozen=True)
class Tests:
    """Rows of the main table, with the r of each in every version of its outcome."""

    rows: pd.DataFrame
    r: Floats
    """Rows x versions."""

    @staticmethod
    def joined(parts: Sequence["Tests"]) -> "Tests":
        return Tests(stacked([part.rows for part in parts]), np.vstack([part.r for part in parts]))


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([frame for frame in frames if len(frame)] or [pd.DataFrame()], ignore_index=True)


def tests(accuracy: Accuracy, design: Design, validation: str, sessions: slice = slice(None)) -> Tests:
    """A row per model, over these sessions."""
    target, outcome, r = accuracy.target, accuracy.target.outcome, accuracy.r(sessions)
    chosen = list(zip(target.sessions, accuracy.tested, strict=True))[sessions]
    rows = np.concatenate([session.rows[tested] for session, tested in chosen])
    if not rows.size:
        reason = "every subject has a site or category that its training set lacks"
        return no_tests(outcome, accuracy.models, validation, reason, target.n_versions)
    compared = np.concatenate([session.rows[tested & session.comparable] for session, tested in chosen])

    def members(among: Ints) -> float:
        return len(set(design.subject[among[outcome.values[among] == 1]])) if outcome.group else np.nan

    measures = dict(zip(MEASURES, accuracy.measures(sessions), strict=True))
    empty = [measures["empty_share"] == 1, measures["empty_share"] > 0]
    why = ["no training set chose an edge", "some training sets chose no edge and predict their mean"]
    frame = _rows(
        outcome,
        accuracy.models,
        validation=validation,
        r=r[:, 0],
        p_permutation=p_values(r),
        chance_r_95=np.quantile(np.nan_to_num(r[:, 1:]), 0.95, axis=1) if target.n_versions > 1 else np.nan,
        n_subjects=len(set(design.subject[rows])),
        n_in_group=members(rows),
        n_comparable=len(set(design.subject[compared])),
        n_comparable_in_group=members(compared),
        other_group=outcome.other_group,
        n_sessions=accuracy.session_counts(sessions),
        sessions=", ".join(filter(None, (" ".join(filter(None, _place(design, s).values())) for s, _ in chosen))),
        adjusted_for=", ".join(target.adjusted_for),
        not_curved=", ".join(target.straight),
        reason=np.select(empty, why, ""),
        **measures,
    )
    return Tests(frame, r)


def no_tests(outcome: Outcome, models: Sequence[str], validation: str, reason: str, n_versions: int) -> Tests:
    """A row per model, all n/a."""
    frame = _rows(outcome, models, validation=validation, reason=reason)
    return Tests(frame, np.full((len(models), n_versions), np.nan))


def session_rows(found: Validated, design: Design, validation: str) -> pd.DataFrame:
    return stacked(
        [
            tests(accuracy, design, validation, slice(index, index + 1)).rows.assign(**_place(design, session))
            for index, session in enumerate(found.target.sessions)
            for accuracy in (found.cpm, found.ridge)
        ]
    ).drop(columns="sessions")


def network_rows(found: Validated, pairs: Sequence[Pair], design: Design, validation: str) -> pd.DataFrame:
    """The within-network models are one family of tests, and the between-network models another."""
    frames, draws = [], found.target.n_versions
    for kind in ("within", "between"):
        family = {
            pair: tests(accuracy, design, validation)
            for pair, accuracy in zip(pairs, found.edge_sets, strict=True)
            if (pair[0] == pair[1]) == (kind == "within")
        }
        if not family:
            continue
        largest = np.nan_to_num([own.r for own in family.values()]).max(axis=0)
        coarse = f"p_bonferroni cannot fall below 0.05 with under {20 * len(family)} permutations"
        for (first, second), own in family.items():
            place = {"kind": kind, "network_1": first, "network_2": second, "n_comparisons": len(family)}
            rows = pd.DataFrame(place, own.rows.index).join(own.rows)
            rows["p_bonferroni"] = np.minimum(rows.p_permutation * len(family), 1)
            rows["p_max_r"] = p_values(own.r, largest)
            rows.loc[(rows.reason == "") & (1 < draws <= 20 * len(family)), "reason"] = coarse
            frames.append(rows)
    rows, first_columns = stacked(frames), ("outcome", "group", "model", "validation")
    return rows[[*first_columns, *rows.columns.drop(list(first_columns))]] if frames else rows


def hub_rows(outcome: Outcome, signs: Signs, parcels: Parcels) -> pd.DataFrame:
    """The parcels with the most edges in the network; ties go by parcel order."""
    assert parcels.name is not None
    positive, negative = signed_degrees(signs, len(parcels.name))
    degree = positive + negative
    hubs = np.argsort(-degree, kind="stable")[: min(HUBS, np.count_nonzero(degree))]
    return _labelled(
        outcome,
        rank=np.arange(len(hubs)) + 1,
        parcel=parcels.name[hubs],
        network="" if parcels.network is None else parcels.network[hubs],
        **dict(zip("xyz", [np.nan] * 3 if parcels.xyz is None else parcels.xyz[hubs].T, strict=True)),
        degree=degree[hubs],
        positive_degree=positive[hubs],
        negative_degree=negative[hubs],
        n_positive_edges=(signs > 0).sum(),
        n_negative_edges=(signs < 0).sum(),
    )


def trial_rows(halves: Twofold) -> pd.DataFrame:
    """A row per split, half and model: r within the training half, and the accuracy in the other."""
    frames = []
    for trial in halves.trials:
        auc, balanced = np.hstack([trial.outside.cpm.measures(), trial.outside.ridge.measures()])[:2]
        scores = {"r_inside": trial.inside.real_r(), "r": trial.outside.real_r(), "auc": auc}
        place = {"model": MODELS, "split": trial.split, "half": trial.half}
        frames.append(_labelled(halves.target.outcome, **place, **scores, balanced_accuracy=balanced))
    return stacked(frames)


def held_out(found: Validated, design: Design, validation: str) -> list[HeldOutPredictions]:
    """The real predictions of each session."""
    cpm, ridge, outcome, results = found.cpm.held_out or {}, found.ridge.held_out or {}, found.target.outcome, []
    units = unit_names(design)[codes(design.subject)]
    for index, session in enumerate(found.target.sessions):
        values = np.full(
            (len(session.first_half) if validation == "twofold" else 1, 1 + len(MODELS), len(session.rows)), np.nan
        )
        for split in range(len(values)):
            if (index, split) in cpm:
                values[split] = np.vstack([cpm[index, split], ridge[index, split][1:]])
        labels = {"outcome": outcome.name, "group": outcome.group, "validation": validation} | _place(design, session)
        r = np.vstack([accuracy.r(slice(index, index + 1)) for accuracy in (found.cpm, found.ridge)])
        by_chance = np.nan_to_num(r[:, 1 : 1 + KEPT_VERSIONS])
        results.append(HeldOutPredictions(labels, design.subject[session.rows], values, units[session.rows], by_chance))
    return results


def _rows(outcome: Outcome, models: Sequence[str], **columns: object) -> pd.DataFrame:
    return _labelled(outcome, **_BLANK | {"model": models} | columns)


def _labelled(outcome: Outcome, **columns: object) -> pd.DataFrame:
    return pd.DataFrame({"outcome": outcome.name, "group": outcome.group} | columns)


def _place(design: Design, session: Session) -> dict[str, str]:
    return {name: str(getattr(design, name)[session.rows[0]]) for name in SESSION}
