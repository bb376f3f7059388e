"""A decision in plain sentences."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fcverse.analyses.verdict.recommend import Decision, is_ranked
from fcverse.core.arrays import Row
from fcverse.core.wording import counted
from fcverse.methods.ranking.criteria import CRITERIA, Contender


@dataclass(frozen=True)
class Circumstances:
    """What a verdict rests on, beside the scores."""

    n_subjects: int
    n_scans: int
    n_missing: int
    """Cells that failed or did not run."""
    lacking: Mapping[str, str]
    """Why the shared scans cannot give a criterion."""
    control: Contender | None = None


def in_words(decision: Decision, around: Circumstances, options: Mapping[str, Any]) -> Row:
    """`status`, `text`, `doubt`, `sample` and `rules`."""
    ranked = sum(not cell.apart for cell in decision.cells)
    subject = "FC edges" if decision.metric == "edges" else decision.metric
    if decision.left:
        status = "only" if ranked == 1 else "decided" if len(decision.tied) == 1 else "tied"
        text, doubts = _advice(decision, subject, status), _doubts(decision, around, status, options["confidence"])
    else:
        status, text = "none", f"The data cannot recommend a pipeline for {subject}."
        doubts = _obstacles(decision, around)
    if around.n_missing:
        doubts.insert(0, f"This verdict is partial: it lacks {counted(around.n_missing, 'cell')} that did not finish.")
    sample = f"{counted(around.n_subjects, 'subject')} with {counted(around.n_scans, 'scan')}"
    sample += f", shared by {counted(ranked, 'distinct cell')}."
    if apart := len(decision.cells) - ranked:
        sample += f" Set apart for lacking some of these scans: {counted(apart, 'cell')}."
    rules = _rules(decision, options)
    return {"status": status, "text": text, "doubt": " ".join(doubts), "sample": sample, "rules": rules}


def pipeline_in_words(cell: Contender) -> str:
    return ", ".join(f"{axis} {level}" for axis, level in cell.place.items() if axis != "metric")


def _advice(decision: Decision, subject: str, status: str) -> str:
    chosen, figures = decision.left[0], []
    for name in decision.criteria.values():
        if is_ranked(chosen, decision.metric, name):
            score, digits = chosen.score(decision.metric, name), 3 if name == "qcfc" else 2
            figures.append(f"{CRITERIA[name].words} {score.value:.{digits}f} (chance {score.chance:.{digits}f})")
    verb = {"decided": "use", "tied": "the best guess is", "only": "the only pipeline is"}[status]
    if decision.tied_to_motion:
        which = {"decided": "the best pipeline", "tied": "the best guess", "only": "the only pipeline"}[status]
        verb = f"{which} is still clearly tied to head motion, so use it with care"
    return f"For {subject}, {verb}: {pipeline_in_words(chosen)}. It has {'; '.join(figures)}."


def _doubts(decision: Decision, around: Circumstances, status: str, confidence: float) -> list[str]:
    metric, chosen, rivals = decision.metric, decision.left[0], len(decision.tied) - 1
    level = f"at {100 * confidence:g}% confidence"
    if status == "only":
        doubts = ["There is no other to compare it with."]
    elif status == "tied":
        doubts = [f"The data cannot decide between it and {counted(rivals, 'other pipeline')}, {level}."]
        doubts += _agreement(decision)
        if decision.unproven:
            doubts.append(f"In {len(decision.unproven):,} of the others, the signal is not clearly above chance.")
    elif len(decision.candidates) == 1:
        doubts = ["No other pipeline meets the conditions; pareto.tsv says why."]
    else:
        (first, equals), last = decision.steps[0], next(name for name, left in decision.steps if left == 1)
        doubts = [f"Each of the others that qualify is clearly beaten in {CRITERIA[first].words}, {level}."]
        if last != first:
            doubts = [
                f"In {CRITERIA[first].words} it ties with {counted(equals - 1, 'other pipeline')};"
                f" {CRITERIA[last].words} settled it, {level}."
            ]
    if check := decision.check:
        doubts.append(
            f"Picking the best {CRITERIA[decision.steps[0][0]].words} in half of the subjects gives"
            f" {check.choosing:.3f} in that half and {check.held_out:.3f} in the other."
        )
    if "motion" not in decision.criteria:
        why = around.lacking.get("qcfc", "no cell has a QC-FC")
        doubts.append(f"Its tie to head motion is unknown, since {why}.")
    elif is_ranked(chosen, metric, "qcfc"):
        own = chosen.score(metric, "qcfc").value
        least = min(cell.score(metric, "qcfc").value for cell in decision.candidates if is_ranked(cell, metric, "qcfc"))
        if round(least, 3) < round(own, 3):
            doubts.append(f"The lowest QC-FC among the pipelines with a signal is {least:.3f}.")
    if decision.criteria["reliability"] == "icc":
        doubts.append("Some of its reliability may be that of head motion.")
    elif (plain := chosen.score(metric, "icc").value) > 2 * chosen.score(metric, "icc_adjusted").value:
        doubts.append(f"Over half of its unadjusted ICC of {plain:.2f} is head motion.")
    if chosen.flags:
        doubts.append(f"It is flagged {' and '.join(chosen.flags)}.")
    return doubts


def _agreement(decision: Decision) -> list[str]:
    """The choices that the data do settle."""
    common = [
        f"{axis} {level}"
        for axis, level in decision.left[0].place.items()
        if axis != "metric"
        and all(cell.place[axis] == level for cell in decision.tied)
        and any(cell.place[axis] != level for cell in decision.cells)
    ]
    return [f"They all have {', '.join(common)}."] if common else []


def _obstacles(decision: Decision, around: Circumstances) -> list[str]:
    if not decision.cells:
        return ["No cell has a result; cells.tsv says why."]
    if "icc" not in around.lacking:
        reasons = Counter(reason for _, reason in decision.fallen.values()).most_common(3)
        return [f"Why {counted(count, 'cell')} fell: {reason}." for reason, count in reasons]
    doubts = [f"Reliability cannot be measured, since {around.lacking['icc']}."]
    if ranked := [cell for cell in decision.cells if is_ranked(cell, decision.metric, "qcfc")]:
        best = min(ranked, key=lambda cell: cell.score(decision.metric, "qcfc").value)
        score = best.score(decision.metric, "qcfc")
        doubts.append(
            f"QC-FC is lowest, {score.value:.3f} (chance {score.chance:.3f}), with {pipeline_in_words(best)}."
            " That alone is no ground for a choice, because destroying the signal also lowers QC-FC."
        )
        if around.control and decision.metric == "edges" and is_ranked(around.control, "edges", "qcfc"):
            doubts.append(f"Phase-randomised noise scores {around.control.score('edges', 'qcfc').value:.3f}.")
    elif "qcfc" in around.lacking:
        doubts.append(f"Nor can QC-FC, since {around.lacking['qcfc']}.")
    return doubts


def _rules(decision: Decision, options: Mapping[str, Any]) -> str:
    reliability = CRITERIA[decision.criteria.get("reliability", "icc")].words
    conditions = [f"an {reliability} ({options['icc_model']}) clearly above chance and at least {options['min_icc']:g}"]
    if "fingerprint" in decision.criteria:
        conditions.append("a fingerprint clearly above chance")
    if options["max_qcfc"]:
        conditions.append(f"a QC-FC of at most {options['max_qcfc']:g}")
    if options["barred_flags"]:
        conditions.append(f"no flag {' or '.join(options['barred_flags'])}")
    rules = f"A pipeline needed {'; '.join(conditions)}. {len(decision.candidates)} of {len(decision.cells)} qualified."
    if decision.steps and len(decision.candidates) > 1:
        settled = next((place for place, (_, left) in enumerate(decision.steps) if left == 1), len(decision.steps))
        steps = ", then ".join(f"{CRITERIA[name].words} (leaving {n})" for name, n in decision.steps[: settled + 1])
        rules += f" Those clearly worse than another were dropped, by {steps}."
        if len(decision.left) > 1:
            rules += " Of the rest, the one nearest to the best on all of these was taken."
    return rules
