"""The rules that lead from the scores of one metric's pipelines to a recommendation."""

import numpy as np

from fcverse.analyses.verdict.contest import Contest
from fcverse.analyses.verdict.options import VerdictOptions
from fcverse.core.arrays import Bools, Floats
from fcverse.methods.ranking.criteria import AS_IT_IS, CRITERIA
from fcverse.methods.ranking.held_out import HeldOut, held_out
from fcverse.methods.ranking.pareto import dominating
from fcverse.methods.ranking.ranking import Comparison, deviations
from fcverse.study.axes import DECLARED

Some = Floats | float
MIN_ICC = 0.1
FIRST_WEIGHT = 0.7
"""The first priority's share of the error rate, and of the choice among ties. The others share the rest."""
LIKELY = 1.645
"""Standard errors by which a motion share must be higher before it counts against a pipeline: one-sided 5%."""
SHARE_PER_LOSS = 0.15
"""Measured motion is a poor gauge of an artifact, but seldom shows less than this much of it."""


def motion_matters(share: Some, other_share: Some, icc: Some, other_icc: Some, margin: float) -> Bools:
    """Whether a motion share is so far above another's that an artifact could explain all of its lead in ICC."""
    excess = share - np.maximum(other_share, 0)
    return np.logical_and(excess >= margin, excess * icc >= SHARE_PER_LOSS * (icc - other_icc))


class Decision:
    """Applies the rules to pipelines that can be compared. `pick` is None if none can be recommended."""

    def __init__(self, contest: Contest, options: VerdictOptions) -> None:
        self.contest, self.options = contest, options
        self.reliability = contest.reliability
        self.is_provisional = self.reliability == "split_half"
        self.fingerprint = None if self.is_provisional else contest.standing_for("fingerprint")
        usual = ["reliability", "motion", "known_effect", *["fingerprint"] * (contest.metric == "edges")]
        own = {"reliability": self.reliability, "fingerprint": self.fingerprint}
        # Noise would win on motion alone, so reliability has a say whatever the priorities.
        named = {
            name: own.get(name, contest.standing_for(name)) for name in [*(options.priorities or usual), "reliability"]
        }
        self.unusable = [name for name in options.priorities if not named[name]]
        """The user's priorities that the data do not give for this metric."""
        order = list(dict.fromkeys(filter(None, named.values())))
        rest = [(1 - FIRST_WEIGHT) / (len(order) - 1) for _ in order[1:]]
        self.weights = dict(zip(order, [1 - sum(rest), *rest], strict=False))
        """The criteria that decide, in order."""
        self.standing, self.reason = np.full((2, len(contest)), "", dtype=object)
        self.pick: int | None = None
        self.steps: list[tuple[str, int]] = []
        """Each criterion that was applied, and how many pipelines were still in after it."""
        self.disagreeing: int | None = None
        """A rival that ICC and fingerprints clearly put on opposite sides of the pick."""
        self.check: HeldOut | None = None
        """How this way of choosing holds up in subjects who had no part in it."""
        self.regret = np.nan

        self.allowed = self._bar()
        self.has_signal = self._find_signal()
        self.overruled = self._overrule()
        self.tied = np.zeros(len(contest), dtype=bool)
        if self.has_signal.any():
            self._choose()

    def _fall(self, who: Bools, standing: str, reason: object) -> None:
        """A pipeline keeps the first reason that it is given."""
        new = who & (self.standing == "")
        self.standing[new], self.reason[new] = (
            standing,
            np.broadcast_to(np.asarray(reason, dtype=object), new.shape)[new],
        )

    def _bar(self) -> Bools:
        contest, options = self.contest, self.options
        scores = contest.scores.get(self.reliability or "split_half") or contest.scores.get("icc")
        self._fall(~contest.ranked(self.reliability), "unranked", "it has no ICC" if scores is None else scores.reason)
        self._fall(contest.pipelines["noise"].to_numpy(bool), "barred", "its parcels are phase-randomised")
        for flag in options.barred_flags:
            self._fall(contest.flagged([flag]), "barred", f"it is flagged {flag}; see verdict.barred_flags")
        if options.max_qcfc:
            why = f"its QC-FC is above verdict.max_qcfc, {options.max_qcfc:g}"
            self._fall(contest.score("qcfc") > options.max_qcfc, "barred", why)
        if options.min_icc and self.reliability:
            why = f"its {CRITERIA[self.reliability].words} is below verdict.min_icc, {options.min_icc:g}"
            self._fall(contest.score(self.reliability) < options.min_icc, "no_signal", why)
        return np.asarray(self.standing == "")

    def _find_signal(self) -> Bools:
        """A metric of mere noise can be reliable, through each subject's power spectrum, so the fingerprint counts too.

        A clear fingerprint shows by itself that edges carry a signal, though not that any one metric of a graph does.
        """
        if not self.reliability:
            return self.allowed
        contest, words = self.contest, CRITERIA[self.reliability].words
        above = contest.above_chance[self.reliability]
        identifies = contest.above_chance.get(self.fingerprint or "", np.full(len(contest), np.nan))
        doubtful = ~((identifies == 1) & (contest.metric == "edges"))
        self._fall(np.isnan(above), "no_signal", "too few subjects have a retest to tell its ICC from chance")
        self._fall(doubtful & (above == 0), "no_signal", f"its {words} is not clearly above chance")
        if self.options.min_icc is None:
            low = contest.score(self.reliability) < MIN_ICC
            self._fall(doubtful & low, "no_signal", f"its {words} is below {MIN_ICC:g}; see verdict.min_icc")
        if self.fingerprint:
            self._fall(
                identifies == 0, "no_signal", f"its {CRITERIA[self.fingerprint].words} is not clearly above chance"
            )
        return np.asarray(self.standing == "")

    def _overrule(self) -> Bools:
        """An artifact that is reliable raises the ICC, and adjusting for measured motion removes only part of it."""
        contest, overruled = self.contest, np.zeros(len(self.contest), dtype=bool)
        rows = np.flatnonzero(self.allowed & contest.ranked("motion_share"))
        if "motion_share" in self.weights and len(rows) > 1:
            share, icc = contest.score("motion_share")[rows], contest.score(self.reliability)[rows]
            high = np.flatnonzero(share >= self.options.motion_margin)
            for block, lead in contest.compare("motion_share", rows).leads(high):
                matters = motion_matters(share[block, None], share, icc[block, None], icc, self.options.motion_margin)
                overruled[rows[block]] = (matters & (lead > LIKELY) & self.has_signal[rows]).any(axis=1)
        self._fall(overruled, "beaten", "much more of its reliable variance follows head motion than another's")
        return overruled

    def _choose(self) -> None:
        """A pipeline that is overruled or has no proven signal beats no other, but stays a rival until it is beaten."""
        contest, sound, tied = self.contest, self.has_signal & ~self.overruled, self.allowed.copy()
        for name, weight in self.weights.items():
            if len(rows := np.flatnonzero(tied & contest.ranked(name))):
                tied[rows] = ~contest.compare(name, rows).beaten(weight * self.options.alpha, by=sound[rows])
                self._fall(
                    ~tied, "beaten", f"another pipeline that was still in is clearly better in {CRITERIA[name].words}"
                )
                self.steps.append((name, int(tied.sum())))
        pool = self.allowed & ~self.overruled
        utility = self._utility(pool)
        pick = int(np.argmax(np.where(tied & sound, utility[:, 0], -np.inf)))
        shown = dict.fromkeys(["qcfc" if name == "motion_share" else name for name in self.weights] + ["qcfc"])
        merits = np.column_stack([CRITERIA[name].sign * contest.score(name) for name in shown])
        while (better := pool & dominating(merits, pick)).any():
            pick = int(np.argmax(np.where(better, utility[:, 0], -np.inf)))
        tied[pick], self.pick = True, pick
        self.doubt_of_pick: str = self.reason[pick] if not self.has_signal[pick] else ""
        """Why the pick has no proven signal, if it was taken for being better than those that have in every score."""
        self.reason[tied & ~sound] = "not clearly worse, but " + self.reason[tied & ~sound]
        self.disagreeing = self._disagreeing(pick, only_if_it_settles=contest.metric != "edges" and tied.sum() > 1)
        if self.disagreeing is not None and not tied[self.disagreeing]:
            tied[self.disagreeing] = True
            self.reason[self.disagreeing] = "ICC and fingerprints clearly disagree on it and the recommended pipeline"
        self.standing[tied], self.tied = "tied", tied
        self.standing[pick], self.reason[pick] = "recommended", ""
        scores = contest.scores[self.measure]
        pool = pool & scores.ranked
        self.check = held_out(scores.halves[pool], utility[pool, 1:].astype(np.float32))
        rows = np.flatnonzero(pool & np.isfinite(scores.halves).any(axis=1))
        if pick in rows:
            self.regret = Comparison(scores.take(rows), AS_IT_IS).regret(
                int(np.searchsorted(rows, pick)), self.options.alpha
            )

    def _utility(self, pool: Bools) -> Floats:
        """Pipelines x (all subjects, each half-sample): the weighted sum of the criteria, each in standard errors."""
        total: Floats = np.zeros(1)
        for name, weight in self.weights.items():
            scores = self.contest.scores[name]
            merit = CRITERIA[name].merit(np.column_stack([scores.score, scores.halves]))
            spread = deviations(merit[pool & scores.ranked, 1:].astype(np.float32))
            spread = spread[np.isfinite(spread).all(axis=1)]
            error = np.median(np.linalg.norm(spread - spread.mean(axis=0), axis=1)) if len(spread) else 1.0
            worst = np.where(np.isfinite(merit) & pool[:, None], merit, np.inf).min(axis=0)
            total = total + weight * np.where(np.isfinite(merit), merit, np.nan_to_num(worst, posinf=0)) / max(
                error, 1e-3
            )
        return total.round(6)

    def _disagreeing(self, pick: int, only_if_it_settles: bool) -> int | None:
        """A graph's fingerprint depends much on its filter, so only graphs that are built alike are asked."""
        contest = self.contest
        if only_if_it_settles or not (self.reliability and self.fingerprint):
            return None
        built = contest.pipelines[[axis for axis in contest.axes if DECLARED[axis].of_graphs]].to_numpy()
        rows = np.flatnonzero(self.allowed & contest.ranked(self.fingerprint) & (built == built[pick]).all(axis=1))
        if pick not in rows:
            return None
        leads = []
        for name in (self.reliability, self.fingerprint):
            comparison = contest.compare(name, rows)
            ((_, lead),) = comparison.leads(np.searchsorted(rows, [pick]))
            leads.append(lead[0] * (np.abs(lead[0]) > comparison.bound(self.options.alpha / 2)))
        opposed = leads[0] * leads[1] < 0
        return int(rows[np.argmax(np.where(opposed, np.maximum(*leads), -np.inf))]) if opposed.any() else None

    def passed_over(self, axis: str) -> set[str]:
        """The levels that would get the pick overruled for motion, if they took the place of its own."""
        contest, alike = self.contest, self.overruled.copy()
        for other in set(contest.axes) - {axis}:
            alike &= contest.everyone[other] == contest.everyone[other][self.pick]
        return set(contest.everyone[axis][alike])

    @property
    def measure(self) -> str:
        """The criterion in which gain and regret are given: the first priority, unless less of that is better."""
        return next(name for name in self.weights if CRITERIA[name].sign > 0)

    @property
    def n_ranked(self) -> int:
        return int((self.contest.pipelines["apart"] == "").sum())

    @property
    def status(self) -> str:
        if self.pick is None:
            return "none"
        if self.is_provisional:
            return "provisional"
        return "only" if self.n_ranked == 1 else "decided" if self.tied.sum() == 1 else "tied"

    @property
    def gain(self) -> float:
        return self.check.held_out - self.check.median if self.check else np.nan

    @property
    def rivals(self) -> list[int]:
        """Those that tie with the pick, or else the others that are allowed, the most reliable first."""
        rows = np.flatnonzero(self.tied if self.tied.sum() > 1 else self.allowed)
        order = rows[np.argsort(-self.contest.score(self.reliability)[rows], kind="stable")]
        return [row for row in order.tolist() if row != self.pick]
