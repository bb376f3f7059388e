"""Which level of each axis beats which, and what that means for each choice of a recommended pipeline."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import pandas as pd

from fcverse.analyses.verdict.contest import Contest
from fcverse.analyses.verdict.options import VerdictOptions
from fcverse.analyses.verdict.recommend import LIKELY, Decision, motion_matters
from fcverse.methods.ranking.contrasts import Contrast, LevelContrasts
from fcverse.methods.ranking.criteria import CRITERIA
from fcverse.study.axes import Place


@dataclass(frozen=True)
class Lead:
    """How a level fares against another, in the criterion that settles it."""

    contrast: Contrast
    criterion: str
    clear: bool

    @property
    def gain(self) -> float:
        return CRITERIA[self.criterion].sign * self.contrast.difference

    @property
    def wins(self) -> bool:
        return self.clear and self.gain > 0

    @property
    def loses(self) -> bool:
        return self.clear and self.gain < 0


@dataclass(frozen=True)
class Choice:
    """What the data say of one choice of a recommended pipeline."""

    axis: str
    level: str
    leads: list[Lead]
    """Against each other level, over all pipelines."""
    reversal: tuple[Lead, Lead] | None
    """Against one other level: at this pipeline's level of another axis, and at one where it clearly loses."""
    passed_over: list[str]
    """Levels that tie on average, but hold too much motion with this pipeline's other choices."""

    @property
    def ties(self) -> list[str]:
        return [
            lead.contrast.other for lead in self.leads if not lead.clear and lead.contrast.other not in self.passed_over
        ]

    @property
    def kind(self) -> str:
        return "depends" if self.reversal or self.lead.loses else "either" if self.ties else "take"

    @property
    def lead(self) -> Lead:
        """The comparison that the advice rests on most: the worst loss, the narrowest win, or the loosest tie."""
        if self.reversal:
            return self.reversal[0]
        if clear := [lead for lead in self.leads if lead.clear]:
            return min(clear, key=lambda lead: (lead.wins, lead.criterion == "motion_share", lead.gain))
        return max(self.leads, key=lambda lead: abs(lead.gain) + lead.contrast.reach)


class Advice:
    """Compares levels over the pipelines of one metric that may be recommended, and their aliases."""

    def __init__(self, contest: Contest, options: VerdictOptions) -> None:
        self.contest, self.options = contest, options
        barred = contest.pipelines["noise"].to_numpy(bool) | contest.flagged(options.barred_flags)
        kept = ~barred[contest.source_rows]
        self._rows = contest.source_rows[kept]
        self._numbered = {axis: pd.factorize(contest.everyone[axis][kept]) for axis in contest.axes}
        self._contrasts, self.between = lru_cache(self._build), lru_cache(self._between)
        self._within = lru_cache(lambda name, axis: self._contrasts(name).within(axis, options.alpha))

    def _build(self, criterion: str) -> LevelContrasts:
        ranked = self.contest.ranked(criterion)[self._rows]
        levels = {axis: (number[ranked], names.tolist()) for axis, (number, names) in self._numbered.items()}
        return LevelContrasts(levels, self.contest.scores[criterion].take(self._rows[ranked]))

    def _between(self, criterion: str) -> list[Contrast]:
        """With the better level of each pair first."""
        comparable = not (self.contest.is_mean and CRITERIA[criterion].per_metric)
        axes = [axis for axis in self.contest.axes if comparable or axis != "parcellation"]
        found = self._contrasts(criterion).between(axes, self.options.alpha)
        return [one.turned() if CRITERIA[criterion].sign * one.difference < 0 else one for one in found]

    def choices(self, decision: Decision) -> list[Choice]:
        """One for each axis on which the pick had rivals."""
        if decision.pick is None:
            return []
        place, choices = {axis: levels[decision.pick] for axis, levels in decision.contest.everyone.items()}, []
        for axis in self.contest.axes:
            if leads := self._leads(decision, self.between, axis, place):
                each = self._leads(decision, partial(self._within, axis=axis), axis, place)
                shunned = sorted(decision.passed_over(axis) & {lead.contrast.other for lead in leads if not lead.clear})
                choices.append(
                    Choice(axis, place[axis], leads, _reversal(leads, each, place, self.options.alpha), shunned)
                )
        return choices

    def _leads(
        self, decision: Decision, contrasts: Callable[[str], list[Contrast]], axis: str, place: Place
    ) -> list[Lead]:
        """The first priority decides, then reliability, unless the motion share overrules them."""
        reliability, first, level = decision.reliability or "", next(iter(decision.weights)), place[axis]
        found = defaultdict[tuple[str, str, str], dict[str, Contrast]](dict)
        for name in dict.fromkeys([reliability, first, *decision.weights.keys() & {"motion_share"}]):
            for one in contrasts(name):
                if one.axis == axis and level in (one.level, one.other):
                    one = one if one.level == level else one.turned()
                    found[one.other, one.given, one.at][name] = one
        leads, passed_over = [], decision.passed_over(axis)
        for (other, given, at), by in found.items():
            if reliability not in by:
                continue
            clear = [name for name in (first, reliability) if name in by and by[name].p_fwe <= self.options.alpha]
            lead = Lead(by[clear[0]], clear[0], True) if clear else Lead(by[reliability], reliability, False)
            # Motion has nothing to overrule where the cleaner level wins anyway.
            if (share := by.get("motion_share")) and not (lead.clear and lead.gain * share.difference < 0):
                shunned = other in passed_over and place.get(given, "") == at
                if (shunned and -share.difference >= self.options.motion_margin) or self._overrules(
                    share, by[reliability], lead.clear
                ):
                    lead = Lead(share, "motion_share", True)
            leads.append(lead)
        return leads

    def _overrules(self, share: Contrast, icc: Contrast, would_win: bool) -> bool:
        """A level that would otherwise win is judged as a pipeline is. Any other must be clearly worse."""
        if share.difference < 0:
            share, icc = share.turned(), icc.turned()
        shown = share.p_fwe <= self.options.alpha or (would_win and share.difference > LIKELY * share.error)
        means = share.mean, share.other_mean, icc.mean, icc.other_mean
        return shown and bool(motion_matters(*means, self.options.motion_margin))


def _reversal(overall: list[Lead], each: list[Lead], place: Place, alpha: float) -> tuple[Lead, Lead] | None:
    """A level that wins here but loses elsewhere, or that loses on average though not here, depends on that choice."""
    here = {
        (one.contrast.other, one.contrast.given): one for one in each if place[one.contrast.given] == one.contrast.at
    }
    better = {lead.contrast.other for lead in overall if lead.loses}
    pairs = [
        (own, there)
        for there in each
        if there.loses and (own := here.get((there.contrast.other, there.contrast.given)))
        if (own.wins and there.contrast.p_fwe <= alpha) or (there.contrast.other in better and not own.loses)
    ]
    return max(pairs, key=lambda pair: (pair[0].wins, -pair[1].gain), default=None)
