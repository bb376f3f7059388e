"""What all cells say together: family-wise p values, the best model with a held-out score, and a sentence."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from fcverse.analyses.prediction.tables import Tests
from fcverse.core.wording import counted
from fcverse.methods.prediction.accuracy import family_wise_p

LEVEL = 0.05
_NO_SKILL = {"r": 0.0, "auc": 0.5, "balanced_accuracy": 0.5}
_MODELS = {
    "positive": "CPM with positive edges",
    "negative": "CPM with negative edges",
    "both": "CPM with both kinds of edge",
    "ridge": "ridge",
}
_VALIDATIONS = {
    "loo": "leave-one-out",
    "twofold": "two-fold",
    "stored": "trained in another study",
    "stored_consensus": "on another study's consensus network",
}


def with_family_wise_p(tests: Tests) -> pd.DataFrame:
    """The main table. An outcome's family of tests is every cell, group, model and validation."""
    rows, p = tests.rows.copy(), np.full(len(tests.rows), np.nan)
    for family in rows.groupby("outcome").indices.values():
        p[family] = family_wise_p(tests.r[family])
    rows.insert(list(rows.columns).index("p_permutation") + 1, "p_fwe", p)
    return rows


def summary_table(
    rows: pd.DataFrame, trials: pd.DataFrame, axes: Sequence[str], motion: Collection[str]
) -> pd.DataFrame:
    """A row per outcome: its best test, and the finding. `motion` names the variables that measure motion."""
    summaries = []
    for outcome, own in rows.groupby("outcome", sort=False):
        tested = own[own.r.notna()]
        passes = (tested.p_fwe <= LEVEL) & (tested.r > 0)
        if len(tested):
            ranked = tested.assign(skilled=tested.r > 0)
            best = ranked.sort_values(["skilled", "p_fwe", "r"], ascending=[False, True, False]).iloc[0]
        else:
            best = pd.Series({"outcome": outcome, "reason": own.reason.mode()[0]}).reindex(own.columns)
        best = pd.concat([best, held_out_score(trials[trials.outcome == outcome] if len(trials) else trials)])
        best["n_pipelines"] = len(tested.drop_duplicates(list(axes)))
        best["n_tests"], best["n_significant"] = len(tested), passes.sum()
        best["sentence"] = _sentence(best, axes, motion)
        summaries.append(best)
    scores = [*_NO_SKILL, "p_fwe", *(f"held_out_{name}" for name in _NO_SKILL)]
    counts = ["n_pipelines", "n_tests", "n_significant", "n_subjects"]
    columns = [*axes, "outcome", "group", "model", "validation", *scores, *counts, "adjusted_for", "sentence"]
    types = dict.fromkeys(scores, "float64") | dict.fromkeys(counts, "Int64")
    return pd.DataFrame(summaries, columns=columns).astype(types).reset_index(drop=True)


def held_out_score(trials: pd.DataFrame) -> pd.Series:
    """The mean accuracy, in one half, of the cell and model that did best within the other half.

    The best of many accuracies is too high by luck. Here the subjects who give the score had no say in the choice.
    """
    names = [f"held_out_{name}" for name in _NO_SKILL]
    if trials.empty or trials.r_inside.isna().all():
        return pd.Series(np.nan, names)
    chosen = trials.loc[trials.dropna(subset="r_inside").groupby(["split", "half"]).r_inside.idxmax()]
    scores = chosen[list(_NO_SKILL)].fillna(_NO_SKILL if chosen.group.all() else {"r": 0.0})
    return scores.mean().set_axis(names)


def _sentence(best: pd.Series, axes: Sequence[str], motion: Collection[str]) -> str:
    """The finding stands alone in the first sentence. Further ones name the best model."""
    if not best.n_tests:
        return f"{best.outcome} could not be predicted: {best.reason}."
    if best.group:
        rest = best.n_subjects - best.n_in_group
        claim = f"connectivity predicts {best.outcome}, telling {best.group} ({best.n_in_group:,.0f} subjects)"
        claim += f" from {best.other_group or 'the other groups'} ({rest:,.0f})"
    else:
        claim = f"connectivity predicts {best.outcome} in {counted(int(best.n_subjects), 'subject')}"
    if best.n_sessions > 1:
        claim += f", on average over the sessions {best.sessions}"
    claim += f", {_adjustment(best, motion)}"

    tests = f"{counted(int(best.n_tests), 'test')} on {counted(int(best.n_pipelines), 'pipeline')}"
    model = f"{_MODELS[best.model]} on {'/'.join(best[list(axes)].dropna())} ({_VALIDATIONS[best.validation]})"
    if pd.isna(best.p_fwe):
        text = f"Without permutations, it is untested whether {claim}. The best of {tests} is"
    else:
        if best.n_significant:
            text = claim[0].upper() + claim[1:] + ", so motion survives the cleaning" * (best.outcome in motion)
        else:
            text = f"There is no clear evidence that {claim}"
        passing = f"{best.n_significant or 'none'} {'pass' if best.n_significant > 1 else 'passes'}"
        text += f" (family-wise p = {best.p_fwe:.2g}). Of {tests}, {passing} that correction. The best is"
    text += f" {model}, with {_score(best)}."
    if pd.notna(best.held_out_r):
        text += " When the best is chosen and trained on half of the subjects,"
        text += f" it has {_score(best, 'held_out_')} in the other half."
    return text


def _adjustment(best: pd.Series, motion: Collection[str]) -> str:
    names = best.adjusted_for.split(", ") if best.adjusted_for else []
    lacks_motion = not any(name in motion for name in [best.outcome, *names])
    if not names:
        return "with no adjustment" + " for motion or anything else" * lacks_motion
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    return f"after adjusting for {listed}" + " but not for motion" * lacks_motion


def _score(best: pd.Series, prefix: str = "") -> str:
    if best.group:
        return f"AUC {best[prefix + 'auc']:.2f} and balanced accuracy {best[prefix + 'balanced_accuracy']:.0%}"
    return f"r = {best[prefix + 'r']:.2f}"
