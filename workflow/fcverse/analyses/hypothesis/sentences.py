"""The findings in plain words, from the tables that hold their numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from fcverse.analyses.hypothesis.cell import UNTESTABLE, Heading
from fcverse.analyses.hypothesis.familywise import ALPHA
from fcverse.analyses.hypothesis.question import Question
from fcverse.analyses.hypothesis.sample import Headcount
from fcverse.analyses.hypothesis.specification import Specification
from fcverse.core.wording import counted

NOUNS = {"global": "global metric", "node": "nodal result", "network": "network pair", "edge": "edge"}
NOTABLE = {"d": 0.2, "dz": 0.2, "r": 0.1}
"""A flip of the sign that is not significant is named if the effects lie this far apart: Cohen's small effect."""
_CURVE = ["contrast", "metric", "first", "second"]


def adjusted_for(question: Question) -> list[str]:
    roles = question.roles
    return [*roles.covariates, *filter(None, [roles.site, roles.motion, roles.motion and f"{roles.motion} squared"])]


class Findings:
    """The sentences of one hypothesis."""

    def __init__(
        self,
        question: Question,
        tables: Mapping[str, pd.DataFrame],
        tested: Sequence[Specification],
        whole: Headcount,
        n_hypotheses: int,
    ) -> None:
        self.question, self.tested, self.whole, self.n_hypotheses = question, tested, whole, n_hypotheses
        self.size: str = question.effect_size
        self.consensus, self.choices, self.shares, self.components = (
            (table := tables[f"hypothesis_{name}"])[table["hypothesis"] == question.name]
            for name in ("consensus", "choices", "shares", "components")
        )

    def of_nothing(self, untested: Sequence[Heading]) -> str:
        reasons = [heading.reason for heading in untested]
        why = Counter(reasons).most_common(1)[0][0] if reasons else "no pipeline has a result"
        return f"The hypothesis {self.question.name} could not be tested: {why}."

    def of_hypothesis(self, p: float, untested: Sequence[Heading]) -> dict[str, object]:
        """Single results are claimed only once the whole hypothesis passes, so that 5% of true nulls get any claim."""
        corrected = f", corrected for {self.n_hypotheses} hypotheses" * (self.n_hypotheses > 1)
        words = [f"{self._evidence(p, self.question.groups, 'connectivity', self.tested)} (p = {p:.2g}{corrected})."]
        survivors = self.consensus[self.consensus["p_fwe"] <= ALPHA]
        if p <= ALPHA:
            words += [
                self._survivors(survivors, self.components),
                *self._lead(survivors),
                *self._opposites(self.consensus),
            ]
        elif passing := self._passing(survivors, self.components):
            wider = "all kinds of feature" + " and all hypotheses" * (self.n_hypotheses > 1)
            words.append(
                f"Some results have p_fwe <= {ALPHA}, but do not survive the correction for {wider}: {passing}."
            )
        done = {member.heading.names.metric for member in self.tested}
        if never := sorted({heading.names.metric for heading in untested} - done):
            words.append(f"No pipeline could test {_listed(never)}.")
        survives = self.choices.set_index(_CURVE).index.isin(survivors.set_index(_CURVE).index)
        choices = self.choices[survives | (self.choices["first"] == "")]
        return self._concluded(words, choices, self.tested, searched=True)

    def of_metric(self, members: Sequence[Specification], p: float) -> dict[str, object]:
        heading = members[0].heading
        metric, kind = heading.names.metric, heading.names.kind
        consensus, choices, components = (
            table[(table["contrast"] == heading.contrast) & (table["metric"] == metric)]
            for table in (self.consensus, self.choices, self.components)
        )
        what = {"edge": "the set of all edges", "network": "the set of network pairs", "node": f"the map of {metric}"}
        opening = self._evidence(p, self.question.contrasts[heading.contrast], what.get(kind, metric), members)
        words, survivors = [f"{opening} (family-wise joint p = {p:.2g})."], consensus[consensus["p_fwe"] <= ALPHA]
        if kind == "global":
            words.append(f"It has {self._agreement(consensus.iloc[0])}.")
        else:
            words += [self._survivors(survivors, components), *self._lead(survivors), *self._opposites(consensus)]
            if untested := sum(len(member.effect) - member.n_tested for member in members):
                words.append(f"{untested:,} of the single tests could not be made, since {UNTESTABLE}.")
        choices = choices[(choices["first"] == "") | (choices["p_fwe"] <= ALPHA)]
        return self._concluded(words, choices, members, searched=False)

    def _evidence(self, p: float, groups: Sequence[str], what: str, members: Sequence[Specification]) -> str:
        question = self.question
        if question.design == "change":
            what = f"the change in {what} from {question.time} {question.sessions[0]} to {question.sessions[1]}"
        if groups:
            names = f"{groups[0]} - {groups[1]}" if len(groups) == 2 else _listed(groups)
            claim = f"an effect of {question.variable} ({names}) on {what}"
        else:
            trait = "the change in " * (question.variable in question.varying) + question.variable
            claim = f"a link between {trait} and {what}"
        claim += " within subjects" * (question.design == "within")
        pipelines = len({tuple({**member.cell.place, "metric": ""}.values()) for member in members})
        where = f"across the {pipelines:,} pipelines" if pipelines > 1 else "in the one pipeline"
        return f"There is {'no clear ' * (p > ALPHA)}evidence of {claim} {where}"

    def _survivors(self, survivors: pd.DataFrame, components: pd.DataFrame) -> str:
        if passing := self._passing(survivors, components):
            return f"What survives the correction over all pipelines: {passing}."
        return "No single feature survives the correction over all pipelines."

    def _passing(self, survivors: pd.DataFrame, components: pd.DataFrame) -> str:
        kinds = survivors.drop_duplicates(["parcellation", "metric", "first", "second"])["kind"].value_counts()
        names = [counted(int(kinds[kind]), noun) for kind, noun in NOUNS.items() if kind in kinds]
        cells = components["cell"][components["p_fwe"] <= ALPHA].nunique()
        connected = f"in {counted(cells, 'pipeline')}, a connected set of edges (network-based statistic)"
        return "; and, ".join(filter(None, [_listed(names), connected * bool(cells)]))

    def _lead(self, survivors: pd.DataFrame) -> list[str]:
        if survivors.empty:
            return []
        ranked = survivors.assign(size=survivors["median_effect"].abs()).sort_values(
            ["share_found", "share_same_sign", "size"]
        )
        return [f"The most consistent is {self._feature(ranked.iloc[-1])}, with {self._agreement(ranked.iloc[-1])}."]

    def _opposites(self, consensus: pd.DataFrame) -> list[str]:
        count = int((consensus["share_opposite"] > 0).sum())
        return [f"Pipelines find opposite signs for {counted(count, 'feature')}."] * bool(count)

    def _agreement(self, row: pd.Series) -> str:
        count = row["n_cells"]
        if count == 1:
            return f"{self.size} = {row['median_effect']:.2f}"
        same, found, opposite = (round(row[f"share_{name}"] * count) for name in ("same_sign", "found", "opposite"))
        return (
            f"a median {self.size} of {row['median_effect']:.2f} ({row['min_effect']:.2f} to {row['max_effect']:.2f}); "
            f"{same} of {count} pipelines agree on its sign, and {found} would find it on their own"
            + f", while {opposite} would find the opposite"
            * bool(opposite)
        )

    def _feature(self, row: pd.Series) -> str:
        metric, first, second = row["metric"], row["first"], row["second"]
        if metric == "networks" and first:
            name = f"connectivity within {first}" if first == second else f"connectivity between {first} and {second}"
        elif first:
            name = f"the edge between {first} and {second}" if second else f"the {metric} of {first}"
        else:
            name = {"edges": "the edges", "networks": "the network pairs"}.get(metric, metric)
        return name + f" ({row['contrast']})" * (len(self.question.groups) > 2)

    def _concluded(
        self, words: list[str], choices: pd.DataFrame, members: Sequence[Specification], searched: bool
    ) -> dict[str, object]:
        """Adds which choice matters, and who was tested. Having `searched` many metrics, chance alone flips some."""
        clear = choices["p_fwe"] <= ALPHA
        notable = (choices["difference"].abs() >= NOTABLE[self.size]) & (choices["p"] <= (ALPHA if searched else 1))
        flips = choices["sign_flip"].astype(bool) & (clear | notable)
        order = {
            "clear": clear,
            "flips": flips,
            "whole": choices["first"] == "",
            "signed": clear & (choices["measure"] == "effect"),
            "evidence": -choices.groupby(_CURVE)["p"].transform("min"),
            "gap": choices["difference"].abs().where(clear, -choices["p"]),
        }
        ranked = choices.assign(**order).sort_values(list(order), ascending=False)
        named = ranked[ranked["clear"]].head(1)
        if not named["flips"].any():
            named = pd.concat([named, ranked[ranked["flips"]].head(1)])
        words += [self._dependence(row) for _, row in (named if len(named) or searched else ranked.head(1)).iterrows()]
        if searched and named.empty and len(choices):
            words.append("No choice of pipeline clearly changes the effect.")
        text = " ".join([*words, self._sample(members)])
        return {"depends_on": next(iter(named["axis"]), None), "sign_flip": bool(named["flips"].any()), "text": text}

    def _dependence(self, row: pd.Series) -> str:
        what, values, size = self._feature(row), (row["effect"], row["other_effect"]), self.size
        if row["measure"] == "mean_square":
            values, size = (max(values[0], 0) ** 0.5, max(values[1], 0) ** 0.5), f"the root mean square of {size}"
        axes = self.shares[(self.shares[_CURVE] == row[_CURVE]).all(axis=1) & (self.shares["kind"] == "main")]
        own = axes["share"][axes["term"] == row["axis"]].sum()
        share = f"; {row['axis']} explains {own:.0%} of the variance between pipelines" * (len(axes) > 1)
        numbers = f"{size} is {values[0]:.2f} with {row['level']} and {values[1]:.2f} with {row['other_level']}"
        numbers += f" (family-wise p = {row['p_fwe']:.2g}{share})"
        if row["flips"]:
            doubt = "" if row["clear"] else ", though that difference may be chance"
            return f"The sign of the effect on {what} flips with {row['axis']}: {numbers}{doubt}."
        if row["clear"]:
            return f"The size of the effect on {what} depends on {row['axis']}: {numbers}."
        return f"No choice clearly changes the effect; the nearest is {row['axis']}, where {numbers}."

    def _sample(self, members: Sequence[Specification]) -> str:
        counts = [member.heading.headcount for member in members if member.heading.headcount]
        unequal = any("unequal_lengths" in member.cell.flags for member in members)
        return who_was_tested(self.question, counts, self.whole, unequal)


def who_was_tested(question: Question, counts: Sequence[Headcount], whole: Headcount, unequal: bool = False) -> str:
    """Who was tested, when, and given what. The numbers are those of the pipeline that keeps the most subjects."""
    most, fewest = max(counts, key=lambda count: count.subjects), min(count.subjects for count in counts)
    named = (
        ""
        if question.groups and question.design != "within" and not question.groups[0].isdigit()
        else f"{question.variable} "
    )
    groups = ", ".join(f"{count:,} {'with ' * bool(named)}{named}{group}" for group, count in most.groups.items())
    text = f"Tested {'within' if question.design == 'within' else 'in'} {most.subjects:,} subjects"
    text += f" ({groups})" * bool(groups) + f" from {most.sites} sites" * (most.sites > 1)
    text += f" in {most.families:,} families" * (most.families < most.subjects) + f", {_when(question, most)}"
    text += f"; some pipelines keep only {fewest:,}." if fewest < most.subjects else "."
    left = [f"{count:,} who {agreeing(reason, count)}" for reason, count in whole.left_out.items()]
    lost = whole.subjects - most.subjects
    left += [f"{lost:,} whose scans were excluded or lack a value"] * (lost > 0)
    text += f" Left out: {_listed(left)}." if left else ""
    tied = f"session, which {question.variable} follows too closely to be told from it"
    unadjusted = [tied if name == "session" and question.design == "within" else name for name in question.unadjusted]
    unadjusted += ["scan length, which differs"] * unequal
    text += f" Adjusted for {_listed(adjusted_for(question)) or 'nothing'}"
    return text + (f"; not for {_listed(unadjusted, 'or')}." if unadjusted else ", and for nothing else.")


def _when(question: Question, count: Headcount) -> str:
    sessions = count.sessions
    task = f"{question.task} " if question.task else ""
    if question.design == "change":
        return f"on {task}{question.time} {sessions[1]} less {sessions[0]}"
    names = _listed(sessions) if len(sessions) <= 6 else f"{sessions[0]} to {sessions[-1]}"
    when = f"{question.time}{'s' * (len(sessions) > 1)} {names}" if sessions else ""
    if question.design == "within":
        return f"across the {task}scans of {when or 'their one session'}"
    scans = f"the mean of each one's {task}scans" if count.averaged else f"one {task}scan each"
    return f"on {scans} from {when}" if when else f"on {scans}"


def agreeing(reason: str, count: int) -> str:
    """A reason to leave someone out, with its verb in the plural if there are several."""
    verb, _, rest = reason.partition(" ")
    return reason if count == 1 else f"{ {'has': 'have', 'is': 'are', 'lacks': 'lack'}[verb] } {rest}"


def _listed(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)
