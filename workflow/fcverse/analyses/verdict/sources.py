"""Reads the criteria that other jobs measure: for each, its score in a panel's subjects and in their half-samples."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fcverse.analyses.prediction.options import is_motion
from fcverse.analyses.prediction.saved import held_out_of
from fcverse.analyses.verdict.portraits import mean_divergences
from fcverse.core.arrays import Floats, Ints, Texts
from fcverse.core.errors import Infeasible
from fcverse.engine.results import Result
from fcverse.methods.prediction.validation import MODELS
from fcverse.methods.ranking.measures import Panel
from fcverse.methods.ranking.scores import Scores
from fcverse.methods.scores.features import known_mean
from fcverse.methods.scores.matching import block_of
from fcverse.stats.design import codes
from fcverse.stats.linear import Groups

Reader = Callable[[Result, Panel, Ints], Scores | None]
"""Is also given the panel's rows among the scans of the FC result. None if the result holds nothing of the kind."""


def _weights(panel: Panel, subjects: Texts) -> Floats:
    """(All, then each half-sample) x these subjects. Someone who is not in the panel counts in none."""
    inside = np.isin(subjects, panel.subjects)
    places = np.searchsorted(panel.subjects, subjects) * inside
    return np.vstack([np.ones(len(panel.subjects)), panel.halves])[:, places] * inside


def _scores(panel: Panel, found: Floats, subjects: Texts, chance: float = np.nan) -> Scores:
    own = np.intersect1d(subjects, panel.subjects)
    return panel.scores(found[:1], found[None, 1:], own, chance=chance, half_chance=chance)


def _mean(panel: Panel, subjects: Texts, values: Floats) -> Scores:
    known = np.isfinite(values)
    weights = _weights(panel, subjects[known])
    with np.errstate(invalid="ignore"):
        return _scores(panel, weights @ values[known] / weights.sum(axis=1), subjects[known])


def _structure(result: Result, panel: Panel, rows: Ints) -> Scores:
    return _mean(panel, np.array(result.note("subjects"), str), result["subject_chi"][:, 0].max(axis=1))


def _identifiability(result: Result, panel: Panel, rows: Ints) -> Scores:
    if problem := result.frame("identifiability").set_index("partition")["reason"]["louvain"]:
        return panel.unranked(f"its modularity is not comparable: {problem}")
    own = panel.design.task == panel.task
    subjects = Groups(codes(panel.design.subject[own]))
    return _mean(panel, panel.subjects, subjects.sums(result["q/louvain"][rows][own]) / subjects.size)


def _prediction(result: Result, panel: Panel, rows: Ints, of_motion: bool) -> Scores | None:
    """The ridge model's r, as a mean over outcomes, sessions and splits. Two-fold, since every pipeline has that."""
    trials = [
        one
        for one in held_out_of(result, {})
        if is_motion(one.labels["outcome"], list(panel.design.motion)) == of_motion
    ]
    if not (trials := [one for one in trials if one.labels["validation"] == "twofold"] or trials):
        return None
    found = []
    for trial in trials:
        weights = _weights(panel, trial.subjects)
        for observed, predicted in trial.values[:, [0, 1 + list(MODELS).index("ridge")]]:
            known = np.isfinite(observed + predicted)
            found.append(_weighted_r(observed[known], predicted[known], weights[:, known]))
    return _scores(panel, known_mean(np.array(found), axis=0), np.concatenate([one.subjects for one in trials]), 0.0)


def _weighted_r(x: Floats, y: Floats, weights: Floats) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        share = weights / weights.sum(axis=1, keepdims=True)
        x, y = x - (share @ x)[:, None], y - (share @ y)[:, None]
        return np.vecdot(share, x * y) / np.sqrt(np.vecdot(share, x * x) * np.vecdot(share, y * y))


def _portrait(result: Result, panel: Panel, rows: Ints) -> Scores:
    """1 less the divergence within subjects over that between them. Like an ICC, it is 0 if people do not differ."""
    divergence = block_of(result["divergence"], rows, rows)
    within, between = mean_divergences(divergence, panel.design, panel.repeats, _weights(panel, panel.subjects))
    if not between[0] > 0:
        raise Infeasible("the portraits of all graphs are the same")
    with np.errstate(invalid="ignore", divide="ignore"):
        return _scores(panel, 1 - within / between, panel.subjects, 0.0)


READERS: dict[str, Reader] = {
    "portrait": _portrait,
    "prediction": partial(_prediction, of_motion=False),
    "motion_prediction": partial(_prediction, of_motion=True),
    "structure": _structure,
    "identifiability": _identifiability,
}
"""For each criterion that names a `stage`."""
