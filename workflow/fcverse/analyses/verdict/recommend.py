"""The rules that lead from the rankings of one metric to a recommendation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.methods.ranking.criteria import AS_IT_IS, CRITERIA, Contender
from fcverse.methods.ranking.held_out import HeldOut, held_out
from fcverse.methods.ranking.ranking import beats_chance, rank, standard_errors

PREFERRED = {
    "reliability": ("icc_adjusted", "icc"),
    "motion": ("qcfc",),
    "fingerprint": ("fingerprint_adjusted", "fingerprint"),
}
"""The criterion behind a priority is the first of these that the data give."""

AboveChance = Mapping[tuple[str, str, str], bool | None]
"""By cell, metric and criterion."""


@dataclass
class Decision:
    metric: str
    cells: Sequence[Contender]
    criteria: dict[str, str]
    """By priority, for those that the data give."""
    fallen: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each cell that is out, its standing and the reason."""
    candidates: list[Contender] = field(default_factory=list)
    """The cells that passed the bars and carry a signal."""
    left: list[Contender] = field(default_factory=list)
    """Those that the priorities could not separate, the chosen one first."""
    unproven: list[Contender] = field(default_factory=list)
    """Cells that are not clearly worse, but cannot be chosen because their signal is not established."""
    steps: list[tuple[str, int]] = field(default_factory=list)
    """Each criterion that was applied, and how many cells were left after it."""
    tied_to_motion: bool | None = None
    """The chosen cell's QC-FC is clearly above chance."""
    check: HeldOut | None = None
    """How choosing by the first of those criteria fares on held-out subjects."""

    @property
    def tied(self) -> list[Contender]:
        return [*self.left, *self.unproven]

    def standing(self, cell: Contender) -> tuple[str, str]:
        return self.fallen.get(cell.id) or ("recommended" if cell is self.left[0] else "tied", "")


def decide(metric: str, cells: Sequence[Contender], above: AboveChance, options: Mapping[str, Any]) -> Decision:
    """Reliability is always required, whatever the priorities, since noise would win on motion alone."""
    criteria = {}
    for priority, names in PREFERRED.items():
        if given := [name for name in names if any(is_ranked(cell, metric, name) for cell in cells)]:
            criteria[priority] = given[0]
    decision = Decision(metric, cells, criteria)
    allowed, unproven = [], []
    for cell in cells:
        if fault := _barred(cell, decision, options):
            decision.fallen[cell.id] = fault
        else:
            allowed.append(cell)
            if weak := _without_signal(cell, decision, above, options["min_icc"]):
                decision.fallen[cell.id] = ("no_signal", weak)
                if cell.score(metric, criteria["reliability"]).value >= options["min_icc"]:
                    unproven.append(cell)
    left = decision.candidates = [cell for cell in allowed if cell.id not in decision.fallen]
    if not left:
        return decision
    priorities = options["priorities"] or ["reliability", "motion", *["fingerprint"] * (metric == "edges")]
    order = [criteria[name] for name in dict.fromkeys(priorities) if name in criteria]
    order = order or [criteria["reliability"]]
    for name in order:
        if judged := [cell for cell in left if is_ranked(cell, metric, name)]:
            # An unproven cell can be beaten, but it beats no candidate: it may be noise.
            if unproven:
                worse = _worse([*judged, *unproven], metric, name, options["confidence"])
                unproven = [cell for cell in unproven if cell.id not in worse]
            beaten = ("beaten", f"another cell that was still in is clearly better in {CRITERIA[name].words}")
            decision.fallen |= dict.fromkeys(_worse(judged, metric, name, options["confidence"]), beaten)
            left = [cell for cell in left if cell.id not in decision.fallen]
            decision.steps.append((name, len(left)))
    decision.unproven = unproven
    decision.fallen |= {cell.id: ("tied", f"not clearly worse, but {decision.fallen[cell.id][1]}") for cell in unproven}
    decision.left = [left[place] for place in np.argsort(_shortfall(left, metric, order), kind="stable")]
    if is_ranked(decision.left[0], metric, "qcfc"):
        motion = decision.left[0].score(metric, "qcfc")
        (decision.tied_to_motion,) = beats_chance([motion], AS_IT_IS, options["confidence"])
    if decision.steps:
        first = decision.steps[0][0]
        scores = [cell.score(metric, first) for cell in allowed if is_ranked(cell, metric, first)]
        decision.check = held_out(scores, CRITERIA[first])
    return decision


def is_ranked(cell: Contender, metric: str, criterion: str) -> bool:
    score = cell.score(metric, criterion)
    return not (cell.apart or score.reason) and score.value == score.value


def _worse(cells: Sequence[Contender], metric: str, criterion: str, confidence: float) -> set[str]:
    """The ids of those that another of them clearly beats."""
    ranked = [cell for cell in cells if is_ranked(cell, metric, criterion)]
    tied = rank([cell.score(metric, criterion) for cell in ranked], CRITERIA[criterion], confidence).tied
    return {cell.id for cell, is_tied in zip(ranked, tied, strict=True) if not is_tied}


def _shortfall(cells: Sequence[Contender], metric: str, criteria: Sequence[str]) -> Floats:
    """How far each cell is behind the best of them, in their median standard error, summed over the criteria."""
    total = np.zeros(len(cells))
    for name in criteria:
        known = np.array([is_ranked(cell, metric, name) for cell in cells])
        scores = [cell.score(metric, name) for cell, is_known in zip(cells, known, strict=True) if is_known]
        errors = standard_errors(scores)
        if np.isfinite(errors).any():
            merit = CRITERIA[name].sign * np.array([score.value for score in scores])
            total[known] += (merit.max() - merit) / max(float(np.nanmedian(errors)), 1e-3)
            total[~known] = np.inf
    return total.round(6)


def _barred(cell: Contender, decision: Decision, options: Mapping[str, Any]) -> tuple[str, str] | None:
    metric, reliability = decision.metric, decision.criteria.get("reliability", "icc")
    if not is_ranked(cell, metric, reliability):
        return "unranked", cell.apart or cell.score(metric, reliability).reason or "it has no ICC"
    if cell.noise:
        return "barred", "its parcels are phase-randomised"
    if flags := [flag for flag in cell.flags if flag in options["barred_flags"]]:
        return "barred", f"it is flagged {' and '.join(flags)}; see verdict.barred_flags"
    if options["max_qcfc"] and cell.score(metric, "qcfc").value > options["max_qcfc"]:
        return "barred", f"its QC-FC is above verdict.max_qcfc, {options['max_qcfc']:g}"
    return None


def _without_signal(cell: Contender, decision: Decision, above: AboveChance, min_icc: float) -> str:
    """The fingerprint counts too: a metric of mere noise can be reliable, through each subject's power spectrum."""
    metric, reliability = decision.metric, decision.criteria["reliability"]
    words = CRITERIA[reliability].words
    if (clearly := above[cell.id, metric, reliability]) is None:
        return "too few subjects have a retest to tell its ICC from chance"
    if not clearly:
        return f"its {words} is not clearly above chance"
    if cell.score(metric, reliability).value < min_icc:
        return f"its {words} is below verdict.min_icc, {min_icc:g}"
    fingerprint = decision.criteria.get("fingerprint", "")
    if above.get((cell.id, cell.place["metric"], fingerprint)) is False:
        return f"its {CRITERIA[fingerprint].words} is not clearly above chance"
    return ""
