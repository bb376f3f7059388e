"""A decision in plain sentences."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fcverse.analyses.verdict.advice import Choice, Lead
from fcverse.analyses.verdict.contest import Circumstances, Contest, OwnScores
from fcverse.analyses.verdict.recommend import MIN_ICC, Decision
from fcverse.core.wording import counted
from fcverse.methods.ranking.criteria import CRITERIA
from fcverse.methods.scores.partial import ALPHA
from fcverse.methods.scores.repeats import MIN_UNITS

CLOSE = 0.1
"""Levels that may differ by more than this are not shown to be alike."""
ECHO = 0.9
"""A metric that correlates this much with mean FC measures little else."""
WOULD_DECIDE = (
    f"What would decide is a second session on another day: for at least {MIN_UNITS} subjects, and better for 40,"
    " who give the ICC of one graph metric to within about 0.25."
)
FLAGS = {
    "unequal_lengths": "Its scans differ in length, so its scores are adjusted for that.",
    "low_dof": "It is flagged low_dof: its scans have too few degrees of freedom for this estimator.",
    "parcel_mean_gsr": "Its global signal is the mean over parcels, since the scans came with none.",
    "disconnected": "Most of its graphs are not connected.",
    "fragmented": "In most of its graphs, most pairs of nodes have no path between them.",
    "nearly_empty": "In most of its graphs, most nodes have no edge.",
}


def listed(words: Sequence[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def number(value: float, digits: int = 2) -> str:
    """With a further digit for a small value, and never as -0.00."""
    digits += 0 < abs(value) < 0.02
    return f"{round(value, digits) + 0.0:.{digits}f}"


class Wording:
    """`elsewhere` says how the parcellations compare, if each has a recommendation of its own."""

    def __init__(self, decision: Decision, around: Circumstances, own: OwnScores, elsewhere: str = "") -> None:
        self.decision, self.around, self.own, self.elsewhere = decision, around, own, elsewhere
        self.contest, self.options = decision.contest, decision.options
        self.span = "halves" if decision.is_provisional else around.span
        unusual = {None: "", "all scans": " over all of a subject's scans", "halves": " between the halves of a scan"}
        self.between = unusual.get(self.span, f" between {self.span}")
        self.level = f"{100 * self.options.confidence:g}%"
        self.subject = "FC edges" if self.contest.metric == "edges" else self.contest.metric
        if elsewhere:
            self.subject += f" in the parcellation {self.contest.pipelines['parcellation'].iloc[0]}"

    @property
    def _is_adjusted(self) -> bool:
        return self.decision.reliability != "icc" and bool(self.contest.ranked("qcfc").any())

    def _words(self, criterion: str | None) -> str:
        """A criterion, with the repeats that it compares."""
        if criterion == self.decision.reliability:
            return "ICC" + self.between
        if criterion == self.decision.fingerprint and self.around.repeats:
            return f"fingerprint accuracy between {self.around.repeats.span}"
        if criterion == "known_effect":
            return f"the share of variance that {self.around.known_effect} explains"
        return CRITERIA[criterion or ""].words

    def _pipeline(self, row: int, beside: int | None = None) -> str:
        """All its levels, or those in which it differs from another."""
        levels = self.contest.pipelines[
            [axis for axis in self.contest.axes if axis != "parcellation" or not self.elsewhere]
        ]
        own = levels.iloc[row] if beside is None else levels.iloc[row][levels.iloc[row] != levels.iloc[beside]]
        named = [f"{axis} {level}" for axis, level in own.items()]
        return ", ".join(named) if beside is None else f"the pipeline with {listed(named)}"

    def _score(self, criterion: str | None, row: int) -> float:
        return float(self.contest.score(criterion)[row])

    def text(self) -> str:
        decision, pick = self.decision, self.decision.pick
        if pick is None:
            return f"The data cannot recommend a pipeline for {self.subject}."
        which = {"decided": "the best pipeline", "tied": "the best guess", "only": "the only pipeline"}
        name = which.get(decision.status, "the provisional choice")
        verb = "use" if decision.status == "decided" else f"{name} is"
        if self.own.qcfc_p <= ALPHA:
            verb = f"{'even ' * (decision.n_ranked > 1)}{name} is clearly tied to head motion, so use it with care"
        icc = number(self._score(decision.reliability, pick))
        icc += " after adjusting for head motion" * self._is_adjusted
        sentences = [f"For {self.subject}, {verb}: {self._pipeline(pick)}."]
        if decision.is_provisional:
            sentences.append(
                f"The two halves of a scan agree with an intraclass correlation (ICC) of {icc}. That is only an upper"
                " bound on its reliability, because the halves share the state of one session."
            )
        else:
            sentences.append(f"Its reliability{self.between}, the intraclass correlation (ICC), is {icc}.")
        if self.contest.ranked("qcfc")[pick]:
            sentences.append(
                f"Its correlation with head motion (QC-FC) is {self._score('qcfc', pick):.3f},"
                f" where chance gives {self.contest.scores['qcfc'].chance[pick]:.3f}."
            )
        if decision.fingerprint and self.around.repeats and self.contest.ranked("fingerprint")[pick]:
            sentences.append(
                f"Its {'edges' if self.contest.metric == 'edges' else 'graphs'} identify"
                f" {self._score('fingerprint', pick):.0%} of people between {self.around.repeats.span},"
                f" where chance gives {self.contest.scores['fingerprint'].chance[pick]:.0%}."
            )
        for further in decision.weights:
            if (
                CRITERIA[further].priority not in ("reliability", "motion", "fingerprint")
                and further != decision.reliability
            ):
                sentences.append(f"It scores {number(self._score(further, pick))} in {self._words(further)}.")
        return " ".join(sentences + self._mean_fc())

    def _mean_fc(self) -> list[str]:
        r, given = self.own.mean_fc_r, self.own.icc_given_mean_fc
        if np.isnan(r):
            return []
        figures = f"correlates {number(r)} with a scan's mean FC strength"
        change = f"from {number(self.own.plain_icc)} to {number(given)}"
        left = f" Regressing that out takes its unadjusted ICC{self.between} {change}." if np.isfinite(given) else ""
        if abs(r) >= ECHO:
            figures += f", which is {r * r:.0%} of its variance" * (not self.contest.is_mean)
            return [f"The graph adds almost nothing here: {self.contest.metric} {figures}.{left}"]
        return [f"The metric {figures}.{left}"]

    def choice(self, choice: Choice) -> str:
        if not choice.passed_over:
            return self._choice(choice)
        avoided = (
            f"With this pipeline's other choices, {listed(choice.passed_over, 'or')} would hold too much head motion."
        )
        if len(choice.passed_over) == len(choice.leads):
            return f"{choice.axis.capitalize()}: take {choice.level}. {avoided}"
        rest = [lead for lead in choice.leads if lead.contrast.other not in choice.passed_over]
        return f"{self._choice(replace(choice, leads=rest))} {avoided}"

    def _choice(self, choice: Choice) -> str:
        name, level, lead = choice.axis.capitalize(), choice.level, choice.lead
        if choice.reversal:
            here, there = choice.reversal
            own = self._take(here) if here.clear else f"either {level} or {here.contrast.other} will do"
            return (
                f"{name}: it depends on the choice of {here.contrast.given}. With {here.contrast.at}, as here, {own}."
                f" With {there.contrast.at}, {self._take(there)}.{self._others(choice, here)}"
            )
        if lead.loses:
            return (
                f"{name}: it depends on the other choices. This pipeline does well with {level}, which may be luck."
                f" In general, {self._take(lead)}.{self._others(choice, lead)}"
            )
        if not choice.ties:
            return f"{name}: {self._take(lead)}{', and beats the rest too' * (len(choice.leads) > 1)}."
        either = f"{'either' if len(choice.ties) == 1 else 'any of'} {listed([level, *choice.ties], 'or')}"
        if lead.wins:
            avoided = listed([one.contrast.other for one in choice.leads if one.wins], "or")
            return f"{name}: {either} will do, but not {avoided}; {level} {self._gains(lead)}."
        if np.isnan(lead.contrast.reach):
            return f"{name}: the data cannot choose."
        most, words = abs(lead.gain) + lead.contrast.reach, self._words(lead.criterion)
        differ = "differ" if len(choice.ties) == 1 else f"differ from {level}"
        if most > CLOSE:
            apart = f"they may {differ} by {number(most)} in {words}"
            return f"{name}: as far as these data can tell, {either} will do, though {apart}."
        return f"{name}: {either} will do; they {differ} by at most {number(most)} in {words}."

    def _others(self, choice: Choice, told: Lead) -> str:
        """How the level fares against those that a line has not yet named."""
        rest = [lead for lead in choice.leads if lead.contrast.other != told.contrast.other]
        kinds = {
            "beats": [lead for lead in rest if lead.wins],
            "does not clearly differ from": [lead for lead in rest if not lead.clear],
            "loses to": [lead for lead in rest if lead.loses],
        }
        said = [f"{verb} {listed([lead.contrast.other for lead in leads])}" for verb, leads in kinds.items() if leads]
        return f" On average, {choice.level} {'; it '.join(said)}." if said else ""

    def _take(self, lead: Lead) -> str:
        return f"take {lead.contrast.level if lead.wins else lead.contrast.other}, which {self._gains(lead)}"

    def _gains(self, lead: Lead) -> str:
        """What the better level of the two gains."""
        size, reach, worse = (
            abs(lead.gain),
            lead.contrast.reach,
            lead.contrast.other if lead.wins else lead.contrast.level,
        )
        interval = f"{self.level} interval {number(size - reach)} to {number(size + reach)}"
        usually = "on average " * (lead.contrast.n_blocks > 1)
        if lead.criterion == "motion_share":
            return (
                f"{usually}has less head motion in it than {worse}: the share of reliable variance that follows motion"
                f" is lower by {number(size)} ({interval})"
            )
        if CRITERIA[lead.criterion].sign < 0:
            return f"{usually}is lower by {number(size)} in {self._words(lead.criterion)} than {worse} ({interval})"
        return f"{usually}gains {number(size)} in {self._words(lead.criterion)} over {worse} ({interval})"

    def doubt(self, control: Contest | None) -> str:
        pick, missing = self.decision.pick, self.around.n_missing
        sentences = [f"This verdict is partial: it lacks {counted(missing, 'pipeline')} that did not finish."] * bool(
            missing
        )
        if pick is None:
            return " ".join(sentences + self._obstacles(control))
        sentences += self._certainty(pick) + self._motion(pick) + self._worth()
        if self.decision.is_provisional:
            sentences += [
                *self._unranked(),
                f"A second session for {MIN_UNITS} or more subjects would test this choice.",
            ]
        if unusable := self.decision.unusable:
            sentences.append(f"The priority {listed(unusable)} played no part, as it has no score for {self.subject}.")
        if why := self.decision.doubt_of_pick:
            sentences.append(f"It is named because it beats the next pipeline in every score, although {why}.")
        flags = self.contest.pipelines["flags"].iloc[pick]
        sentences += [FLAGS[flag] for flag in flags if flag != "disconnected" or "fragmented" not in flags]
        return " ".join([*sentences, self.elsewhere]).strip()

    def _certainty(self, pick: int) -> list[str]:
        decision, rivals = self.decision, self.decision.rivals
        level = f"at {self.level} confidence"
        if decision.n_ranked == 1:
            return ["There is no other pipeline to compare it with."]
        if not rivals:
            return ["No other pipeline meets the conditions; pareto.tsv says why."]
        if decision.tied.sum() == 1:
            used = [self._words(name) for name in self._settling()]
            return [
                f"Every other pipeline that qualifies is clearly worse in {listed(used, 'or')}, {level}.",
                f"The most reliable of them is {self._rival(rivals[0], pick)}.",
            ]
        open_ = [row for row in rivals if row != decision.disagreeing]
        sentences = []
        if len(open_) > 2:
            sentences.append(
                f"The data cannot decide between it and {len(open_):,} other pipelines, {level}."
                f" The most reliable of those is {self._rival(open_[0], pick)}."
            )
        elif open_:
            named = ", or ".join(self._rival(row, pick) for row in open_)
            sentences.append(f"The data cannot decide, {level}, between it and {named}.")
        if (other := decision.disagreeing) is not None:
            sides = (
                ("higher", "lower")
                if self._score(decision.reliability, other) > self._score(decision.reliability, pick)
                else ("lower", "higher")
            )
            icc, found = (
                f"{number(self._score(name, other))} against {number(self._score(name, pick))}"
                for name in (decision.reliability, decision.fingerprint)
            )
            sentences.append(
                f"ICC and fingerprints disagree, so the choice is not decided: {self._pipeline(other, pick)} has a"
                f" clearly {sides[0]} {self._words(decision.reliability)} ({icc}), but a clearly {sides[1]}"
                f" {self._words(decision.fingerprint)} ({found}{', both adjusted for motion' * self._is_adjusted})."
            )
        return sentences

    def _unranked(self) -> list[str]:
        reasons = Counter(self.decision.reason[self.decision.standing == "unranked"].tolist())
        return [
            f"Left out of this comparison: {counted(count, 'pipeline')}, because {why}."
            for why, count in reasons.most_common(2)
        ]

    def _settling(self) -> list[str]:
        """The criteria that dropped a pipeline."""
        counts = [int(self.decision.allowed.sum()), *(left for _, left in self.decision.steps)]
        return [name for (name, left), before in zip(self.decision.steps, counts, strict=False) if left < before]

    def _rival(self, row: int, pick: int) -> str:
        reliability = self.decision.reliability
        figures = f"{self._words(reliability)} {number(self._score(reliability, row))}"
        figures += f", QC-FC {self._score('qcfc', row):.3f}" * bool(self.contest.ranked("qcfc")[row])
        return f"{self._pipeline(row, pick)} ({figures})"

    def _worth(self) -> list[str]:
        decision, words = self.decision, self._words(self.decision.measure)
        if not decision.check:
            return []
        aside = ", leaving aside those passed over for motion" * bool(decision.overruled.any())
        worth = f"gains {number(decision.gain)} in {words} over the median pipeline"
        if decision.gain <= 0:
            worth = f"does no better than the median pipeline ({number(decision.gain)} in {words})"
        behind = (
            f"it is at most {number(decision.regret)} behind the best"
            if decision.regret > 0
            else "no other pipeline is better"
        )
        return [
            f"In subjects who had no part in the choice, a pipeline chosen this way {worth}.",
            *[f"At {self.level} confidence {behind} in {words}{aside}."] * bool(np.isfinite(decision.regret)),
        ]

    def _motion(self, pick: int) -> list[str]:
        decision, own, sentences = self.decision, self.own, []
        if not self.contest.ranked("qcfc")[pick]:
            why = self.around.lacking.get("qcfc", "it has no QC-FC")
            return [
                f"Its tie to head motion is unknown, since {why}, so some of its reliability may be that of motion."
            ]
        icc = np.where(decision.overruled, self.contest.score(decision.reliability), -np.inf)
        if icc.max() > self._score(decision.reliability, pick):
            other = int(icc.argmax())
            sentences.append(
                f"The {self._pipeline(other, pick).removeprefix('the ')} was passed over for motion, though its"
                f" {self._words(decision.reliability)} is {number(icc.max())}:"
                f" {self._score('motion_share', other):.0%} of its reliable variance follows head motion."
            )
        if np.isfinite(own.qcfc_p):
            interval = (
                "with sampling noise taken out, which makes chance 0, QC-FC lies between"
                f" {number(own.qcfc_low)} and {number(own.qcfc_high)} (95% interval)"
            )
            if own.qcfc_p <= ALPHA:
                sentences.append(f"A tie to head motion is shown (p = {own.qcfc_p:.2g}): {interval}.")
            else:
                sentences.append(
                    f"A tie to head motion is not shown (p = {own.qcfc_p:.2g}), nor ruled out: {interval}."
                )
        if own.qcfc_p <= ALPHA and (share := self._score("motion_share", pick)) >= self.options.motion_margin:
            sentences.append(f"About {share:.0%} of its own reliable variance follows head motion.")
        return sentences

    def _obstacles(self, control: Contest | None) -> list[str]:
        contest, lacking = self.contest, self.around.lacking
        if not len(contest):
            return ["No pipeline has a result; cells.tsv says why."]
        if "icc" not in lacking or self.decision.is_provisional:
            reasons = Counter(self.decision.reason.tolist()).most_common(3)
            return [f"Why {counted(count, 'pipeline')} fell: {reason}." for reason, count in reasons]
        sentences = [f"Reliability cannot be measured, since {lacking['icc']}."]
        if "split_half" in contest.scores:
            sentences += self._unranked()
        elif contest.metric != "edges":
            sentences.append("The halves of a scan cannot stand in, because they order graph pipelines poorly.")
        if (ranked := contest.ranked("known_effect")).any():
            best = int(np.argmax(np.where(ranked, contest.score("known_effect"), -np.inf)))
            sentences.append(
                f"The effect of {self.around.known_effect} explains most, {self._score('known_effect', best):.1%} of"
                f" the variance, with {self._pipeline(best)}; advice.tsv compares the choices by that."
            )
        if (ranked := contest.ranked("qcfc")).any():
            best = int(np.argmin(np.where(ranked, contest.score("qcfc"), np.inf)))
            sentences.append(
                f"The correlation with head motion (QC-FC) is lowest, {self._score('qcfc', best):.3f} where chance"
                f" gives {contest.scores['qcfc'].chance[best]:.3f}, with {self._pipeline(best)}."
                " That alone is no ground for a choice, because destroying the signal also lowers QC-FC."
            )
            if control and contest.metric == "edges" and control.ranked("qcfc").all():
                sentences.append(f"Phase-randomised noise scores {control.score('qcfc')[0]:.3f}.")
        elif "qcfc" in lacking:
            sentences.append(f"Nor can the correlation with head motion (QC-FC), since {lacking['qcfc']}.")
        return [*sentences, WOULD_DECIDE]

    def sample(self) -> str:
        around, ranked, repeats = self.around, self.decision.n_ranked, self.around.repeats
        task = f" of the task {repeats.task}" if repeats and repeats.task else ""
        text = f"{counted(around.n_subjects, 'subject')} with {counted(around.n_scans, 'scan')}{task}"
        text += f", shared by {counted(ranked, 'distinct pipeline')}."
        if repeats:
            who = "All" if repeats.n_subjects == around.n_subjects else f"{repeats.n_subjects:,} of them"
            text += f" {who} have a retest in another {repeats.span[:-1]}."
            if self.span == repeats.span and repeats.nested:
                text += f" Scans of the same {repeats.span[:-1]} do not count as a retest."
            elif repeats.span == "runs":
                text += " Runs of one session share a state, so reliability between days will be lower."
            for span, count in repeats.passed_over.items():
                text += f" Another {span[:-1]} exists for {counted(count, 'subject')}, but a verdict needs {MIN_UNITS}."
        elif around.n_scans:
            text += " Too few have a second scan of the same task to measure reliability."
        if apart := len(self.contest) - ranked:
            text += f" Set apart for lacking some of these scans: {counted(apart, 'pipeline')}."
        return text

    def rules(self) -> str:
        decision, options = self.decision, self.options
        least = MIN_ICC if options.min_icc is None else options.min_icc
        conditions = [f"an ICC{self.between} clearly above chance and at least {least:g}"]
        if decision.fingerprint:
            clear = f"a {self._words(decision.fingerprint)} clearly above chance"
            by_itself = self.contest.metric == "edges"
            conditions = (
                [clear, *[f"an ICC of at least {least:g}"] * bool(options.min_icc)]
                if by_itself
                else [*conditions, clear]
            )
        if options.max_qcfc:
            conditions.append(f"a QC-FC of at most {options.max_qcfc:g}")
        if options.barred_flags:
            conditions.append(f"no flag {listed(options.barred_flags, 'or')}")
        text = f"A pipeline needed {listed(conditions)}; {decision.has_signal.sum():,} of {len(self.contest):,} did."
        if overruled := int(decision.overruled.sum()):
            text += (
                f" Much more of the reliable variance followed head motion in {overruled:,}, which could not be named."
            )
        if settling := self._settling():
            left = dict(decision.steps)
            steps = ", then by ".join(f"{self._words(name)} (leaving {left[name]:,})" for name in settling)
            text += f" Those clearly worse than another were dropped, by {steps}."
        if decision.tied.sum() > 1:
            text += " Of the rest, the one that did best on the priorities together was named."
        return text

    def methods(self) -> str:
        """For a paper: in the past tense, and with the sources of the criteria."""
        decision, around, repeats = self.decision, self.around, self.around.repeats
        if decision.pick is None:
            return ""
        lengths = "unequal_lengths" in self.contest.pipelines["flags"].iloc[decision.pick]
        fixed = (
            ["site"] * around.has_sites + ["scan length"] * lengths + ["head motion and its square"] * self._is_adjusted
        )
        definitions = {
            decision.reliability: f"the intraclass correlation{self.between}"
            + (f", adjusted for {listed(fixed)}" if fixed else ""),
            "motion_share": "the share of the reliable variance that followed head motion",
            "known_effect": f"the share of variance that {around.known_effect} explained",
        }
        sources = {name: f" ({CRITERIA[name].citation})" * bool(CRITERIA[name].citation) for name in decision.weights}
        criteria = [definitions.get(name, self._words(name)) + sources[name] for name in decision.weights]
        text = f"We compared {counted(decision.n_ranked, 'pipeline')} on the same {around.n_scans:,} scans"
        text += f" of {around.n_subjects:,} subjects"
        if repeats and not decision.is_provisional:
            text += f", of whom {repeats.n_subjects:,} were scanned in more than one {repeats.span[:-1]}"
        text += f". The criteria were, in order: {'; '.join(criteria)}."
        if decision.is_provisional:
            text += (
                " Each half was cleaned alone. Their agreement only bounds reliability, so the choice is provisional."
            )
        elif repeats and self.span == repeats.span and repeats.nested:
            text += f" Scans of the same {repeats.span[:-1]} were not counted as a retest."
        units = "families" if around.has_families else "subjects"
        return text + (
            f" Differences between pipelines were tested on {self.options.resamples:,} half-samples of {units},"
            f" at a family-wise confidence of {self.level}."
        )
