"""The findings in plain words, from the tables that hold their numbers."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from fcverse.analyses.hypothesis.cell import UNTESTABLE, Heading
from fcverse.analyses.hypothesis.familywise import ALPHA
from fcverse.analyses.hypothesis.question import Question
from fcverse.analyses.hypothesis.sample import Headcount
from fcverse.analyses.hypothesis.specification import Specification, TestedCell
from fcverse.analyses.hypothesis.who import listed, who_was_tested
from fcverse.core.wording import counted

NOUNS = {"global": "global metric", "node": "nodal result", "network": "network pair", "edge": "edge"}
NOTABLE = {"d": 0.2, "dz": 0.2, "r": 0.1}
"""A flip of the sign that is not significant is named if the effects lie this far apart: Cohen's small effect."""
MOST_NAMED, MOST_LEVELS = 2, 5
"""The most pipelines, and levels of an axis, that a sentence lists."""
_CURVE = ["contrast", "metric", "first", "second"]


class MeanFc(NamedTuple):
    effect: float
    p: float


class Untested(NamedTuple):
    cell: TestedCell
    heading: Heading


class Findings:
    """The sentences of one hypothesis."""

    def __init__(
        self,
        question: Question,
        tables: Mapping[str, pd.DataFrame],
        tested: Sequence[Specification],
        mean_fc: Mapping[tuple[str, str], MeanFc],
        whole: Headcount,
        n_hypotheses: int,
    ) -> None:
        """`mean_fc` is by a cell's `fc` and the contrast."""
        self.mean_fc = mean_fc
        self.question, self.tested, self.whole, self.n_hypotheses = question, tested, whole, n_hypotheses
        self.size: str = question.effect_size
        self.consensus, self.choices, self.shares, self.components = (
            (table := tables[f"hypothesis_{name}"])[table["hypothesis"] == question.name]
            for name in ("consensus", "choices", "shares", "components")
        )

    def of_nothing(self, untested: Sequence[Untested]) -> str:
        why = _commonest_reason(untested) if untested else "no pipeline has a result"
        return f"The hypothesis {self.question.name} could not be tested: {why}."

    def of_hypothesis(self, p: float, untested: Sequence[Untested]) -> dict[str, object]:
        """Single results are claimed only once the whole hypothesis passes, so that 5% of true nulls get any claim."""
        corrected = f", corrected for {self.n_hypotheses} hypotheses" if self.n_hypotheses > 1 else ""
        words = [f"{self._evidence(p, self.question.groups, 'connectivity', self.tested)} (p = {p:.2g}{corrected})."]
        survivors = self.consensus[self.consensus["p_fwe"] <= ALPHA]
        if p <= ALPHA:
            finders = [member for member in self.tested if member.p_pipeline <= ALPHA]
            words += [
                self._survivors(survivors, self.components),
                *self._lead(survivors),
                *self._opposites(self.consensus),
                *self._echo(self.tested, finders),
                *_who_finds(finders, self.tested),
            ]
        elif passing := self._passing(survivors, self.components):
            wider = "all kinds of feature and all hypotheses" if self.n_hypotheses > 1 else "all kinds of feature"
            words.append(
                f"Some results have p_fwe <= {ALPHA}, but do not survive the correction for {wider}: {passing}."
            )
        done = {member.heading.names.metric for member in self.tested}
        if never := sorted({one.heading.names.metric for one in untested} - done):
            words.append(f"No pipeline could test {listed(never)}.")
        answered = {member.cell.pipeline for member in self.tested}
        if lost := [one for one in untested if one.cell.pipeline not in answered]:
            count = len({one.cell.pipeline for one in lost})
            mostly = "mostly " if len({one.heading.reason for one in lost}) > 1 else ""
            why = f"{mostly}because {_commonest_reason(lost)}"
            words.append(f"{counted(count, 'further pipeline')} had no test, {why}.")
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
            finders = [member for member in members if member.found.any()]
        else:
            finders = [member for member in members if member.summary["p_joint"] <= ALPHA]
            surviving, passing = self._survivors(survivors, components), self._passing(survivors, components)
            if p > ALPHA and passing:
                words = [f"{opening} as a whole (family-wise joint p = {p:.2g})."]
                surviving = f"But single results survive the correction over all pipelines: {passing}."
            words += [surviving, *self._lead(survivors), *self._opposites(consensus)]
            if untested := sum(len(member.effect) - member.n_tested for member in members):
                words.append(f"{untested:,} of the single tests could not be made, since {UNTESTABLE}.")
        words += self._echo(members, finders if p <= ALPHA else [])
        if p <= ALPHA:
            words += _who_finds(finders, members)
        choices = choices[(choices["first"] == "") | (choices["p_fwe"] <= ALPHA)]
        return self._concluded(words, choices, members, searched=False)

    def _evidence(self, p: float, groups: Sequence[str], what: str, members: Sequence[Specification]) -> str:
        question = self.question
        if question.design == "change":
            what = f"the change in {what} from {question.time} {question.sessions[0]} to {question.sessions[1]}"
        if groups:
            names = f"{groups[0]} - {groups[1]}" if len(groups) == 2 else listed(groups)
            claim = f"an effect of {question.variable} ({names}) on {what}"
        else:
            trait = f"the change in {question.variable}" if question.variable in question.varying else question.variable
            claim = f"a link between {trait} and {what}"
        if question.design == "within":
            claim += " within subjects"
        pipelines = len({member.cell.pipeline for member in members})
        where = f"across the {pipelines:,} pipelines" if pipelines > 1 else "in the one pipeline"
        return f"There is {'no clear evidence' if p > ALPHA else 'evidence'} of {claim} {where}"

    def _survivors(self, survivors: pd.DataFrame, components: pd.DataFrame) -> str:
        if passing := self._passing(survivors, components):
            return f"What survives the correction over all pipelines: {passing}."
        return "No single feature survives the correction over all pipelines."

    def _passing(self, survivors: pd.DataFrame, components: pd.DataFrame) -> str:
        kinds = survivors.drop_duplicates(["parcellation", "metric", "first", "second"])["kind"].value_counts()
        names = [counted(int(kinds[kind]), noun) for kind, noun in NOUNS.items() if kind in kinds]
        cells = components["cell"][components["p_fwe"] <= ALPHA].nunique()
        connected = f"in {counted(cells, 'pipeline')}, a connected set of edges (network-based statistic)"
        return "; and, ".join(filter(None, [listed(names), connected if cells else ""]))

    def _lead(self, survivors: pd.DataFrame) -> list[str]:
        if survivors.empty:
            return []
        ranked = survivors.assign(size=survivors["median_effect"].abs()).sort_values(
            ["share_found", "share_same_sign", "size"]
        )
        return [f"The most consistent is {self._feature(ranked.iloc[-1])}, with {self._agreement(ranked.iloc[-1])}."]

    def _opposites(self, consensus: pd.DataFrame) -> list[str]:
        count = int((consensus["share_opposite"] > 0).sum())
        return [f"Pipelines find opposite signs for {counted(count, 'feature')}."] if count else []

    def _echo(self, members: Sequence[Specification], finders: Sequence[Specification]) -> list[str]:
        """Groups that differ only in overall strength differ in every metric of a graph (van den Heuvel et al. 2017).

        A covariate removes only part of that, so mean FC is tested by itself. This is a warning, so p is uncorrected.
        """
        claimed = [*finders, *(member for member in members if (member.p_fwe <= ALPHA).any())]
        of_graphs = [member for member in claimed if member.heading.names.kind in ("global", "node")]
        sources = {(member.cell.fc, member.heading.contrast) for member in of_graphs}
        tests = {source: self.mean_fc[source] for source in sources if source in self.mean_fc}
        differing = {source: test for source, test in tests.items() if test.p <= ALPHA}
        if not differing:
            return []
        clearest = min(differing.values(), key=lambda test: (test.p, -abs(test.effect)))
        numbers = f"{self.size} = {clearest.effect:.2f}, p = {clearest.p:.2g}"
        count, total = (len({fc for fc, _ in own}) for own in (differing, sources))
        if total == 1:
            where = f"the FC behind them ({numbers})"
        else:
            where = f"{count:,} of the {total:,} FC pipelines behind them (at its clearest, {numbers})"
        return [f"The graph results may only echo overall strength, since the effect is also on mean FC in {where}."]

    def _agreement(self, row: pd.Series) -> str:
        count = row["n_cells"]
        if count == 1:
            return f"{self.size} = {row['median_effect']:.2f}"
        same, found, opposite = (round(row[f"share_{name}"] * count) for name in ("same_sign", "found", "opposite"))
        text = (
            f"a median {self.size} of {row['median_effect']:.2f} (lowest pipeline {row['min_effect']:.2f}, highest "
            f"{row['max_effect']:.2f}); it is {row['sign']} in {same} of {count} pipelines, and {found} would find it "
            "on their own"
        )
        return f"{text}, while {opposite} would find the opposite" if opposite else text

    def _feature(self, row: pd.Series) -> str:
        metric, first, second = row["metric"], row["first"], row["second"]
        if metric == "networks" and first:
            name = f"connectivity within {first}" if first == second else f"connectivity between {first} and {second}"
        elif first:
            name = f"the edge between {first} and {second}" if second else f"the {metric} of {first}"
        else:
            name = {"edges": "the edges", "networks": "the network pairs"}.get(metric, metric)
        return f"{name} ({row['contrast']})" if len(self.question.groups) > 2 else name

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
        words += [self._dependence(row) for _, row in named.iterrows()]
        counts = [member.heading.headcount for member in members if member.heading.headcount]
        text = " ".join([*words, who_was_tested(self.question, counts, self.whole)])
        return {"depends_on": next(iter(named["axis"]), None), "sign_flip": bool(named["flips"].any()), "text": text}

    def _dependence(self, row: pd.Series) -> str:
        what, values, size = self._feature(row), (row["effect"], row["other_effect"]), self.size
        if row["measure"] == "mean_square":
            values, size = (max(values[0], 0) ** 0.5, max(values[1], 0) ** 0.5), f"the root mean square of {size}"
        axes = self.shares[(self.shares[_CURVE] == row[_CURVE]).all(axis=1) & (self.shares["kind"] == "main")]
        own = axes["share"][axes["term"] == row["axis"]].sum()
        share = f"; {row['axis']} explains {own:.0%} of the variance between pipelines" if len(axes) > 1 else ""
        numbers = f"{size} is {values[0]:.2f} with {row['level']} and {values[1]:.2f} with {row['other_level']}"
        numbers += f" (family-wise p = {row['p_fwe']:.2g}{share})"
        if row["flips"]:
            doubt = "" if row["clear"] else ", though that difference may be chance"
            return f"The sign of the effect on {what} flips with {row['axis']}: {numbers}{doubt}."
        return f"The size of the effect on {what} depends on {row['axis']}: {numbers}."


def _commonest_reason(untested: Sequence[Untested]) -> str:
    return Counter(one.heading.reason for one in untested).most_common(1)[0][0]


def _who_finds(finders: Sequence[Specification], members: Sequence[Specification]) -> list[str]:
    """How many pipelines would report an effect, by the levels of the axis that best tells them from the rest.

    A test between levels that does not reject shows no agreement, since it has little power. These counts do.
    """
    places = {member.cell.pipeline: member.cell.place for member in members}
    finding = {member.cell.pipeline for member in finders}
    if len(places) == 1:
        return []
    if len(finding) == len(places):
        return ["Taken alone, every pipeline finds an effect."]
    if not finding:
        return ["Taken alone, no pipeline finds an effect."]
    verb = "finds" if len(finding) == 1 else "find"
    text = f"Taken alone, {len(finding):,} of the {len(places):,} pipelines {verb} an effect"
    if len(finding) <= MOST_NAMED:
        return [f"{text}: {listed(['/'.join(one) for one in places if one in finding])}."]
    by_axis = defaultdict[str, dict[str, list[bool]]](lambda: defaultdict(list))
    for pipeline, place in places.items():
        kind = "a graph" if "filter" in place else "no graph"
        for axis, level in {**place, "kind of pipeline": kind}.items():
            if axis != "metric":
                by_axis[axis][level].append(pipeline in finding)
    axis = max(by_axis, key=lambda axis: _spread(by_axis[axis]))
    levels = sorted(by_axis[axis].items(), key=lambda item: -sum(item[1]) / len(item[1]))
    counts = [f"{sum(finds):,} of {len(finds):,} with {level}" for level, finds in levels]
    if len(counts) > MOST_LEVELS:
        return [f"{text}; by {axis}, from {counts[0]} down to {counts[-1]}."]
    return [f"{text}; by {axis}, {listed(counts)}."]


def _spread(finds: Mapping[str, list[bool]]) -> float:
    """The sum of squares between levels."""
    every = [one for own in finds.values() for one in own]
    return sum(len(own) * (sum(own) / len(own) - sum(every) / len(every)) ** 2 for own in finds.values())
