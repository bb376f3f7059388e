"""Reads each sentence of a finding back, and holds its counts and comparisons against the tables.

A sentence of no known form fails, so a new claim cannot go unchecked.
"""

import re

import numpy as np
import pandas as pd

NUMBER = r"-?[\d,]*\.?\d+(?:e-\d+)?"
NOUNS = {"global": "global metric", "node": "nodal result", "network": "network pair", "edge": "edge"}
MODELS = {"positive": "CPM with positive edges", "negative": "CPM with negative edges"}
MODELS |= {"both": "CPM with both kinds of edge", "ridge": "ridge"}


def check(text, claims):
    """`claims` has a method for each form of sentence, whose docstring is its pattern. Returns those that were met."""
    methods, met = [getattr(claims, name) for name in dir(claims) if name.startswith("says_")], set()
    for sentence in re.split(r"(?<=\.) (?=[A-Z\d])", text):
        matches = [
            (one, found) for one in methods if (found := re.fullmatch(one.__doc__.replace("#", NUMBER), sentence))
        ]
        assert len(matches) == 1, sentence
        method, found = matches[0]
        assert method(*found.groups()), sentence
        met.add(method.__name__)
    return met


def count(text):
    return int(text.replace(",", ""))


def feature_name(row, several):
    first, second = (row[end] if isinstance(row[end], str) else "" for end in ("first", "second"))
    name = {"edges": "the edges", "networks": "the network pairs"}.get(row.metric, row.metric)
    if first and row.metric == "networks":
        name = f"connectivity within {first}" if first == second else f"connectivity between {first} and {second}"
    elif first:
        name = f"the edge between {first} and {second}" if second else f"the {row.metric} of {first}"
    return f"{name} ({row.contrast})" if several else name


class HypothesisClaims:
    """Of one row of hypothesis_joint.tsv. `axes` name a pipeline, and `fc_axes` the FC that it rests on."""

    def __init__(self, tables, row, axes, fc_axes=None):
        self.row, self.axes, self.fc_axes = row, axes, fc_axes or axes
        own = {name: table[table.hypothesis == row.hypothesis] for name, table in tables.items()}
        self.several, self.mean_fc = own["hypothesis_mean_fc"].contrast.nunique() > 1, own["hypothesis_mean_fc"]
        if row.metric != "all":
            own = {name: one[(one.metric == row.metric) & (one.contrast == row.contrast)] for name, one in own.items()}
        self.tables = own
        single, many = own["hypothesis"], own["hypothesis_cells"]
        self.every = pd.concat(
            [
                single.assign(kind="global", n_fwe=single.p_fwe <= 0.05, p_own=single.p_fwe_cell),
                many.assign(p_own=many.p_joint),
            ],
            ignore_index=True,
        )
        self.every["pipeline"] = ["/".join(levels.dropna()) for _, levels in self.every[axes].iterrows()]
        self.tested = self.every.dropna(subset="p_own")
        self.finders = self.tested[self.tested["p_pipeline" if row.metric == "all" else "p_own"] <= 0.05]
        self.survivors = own["hypothesis_consensus"].query("p_fwe <= 0.05")

    def says_evidence(self, unclear, pipelines, p):
        r"""There is (no clear )?evidence of .* (?:across the (#) pipelines|in the one pipeline).* \(.*p = (#).*\)\."""
        assert count(pipelines or "1") == self.tested.pipeline.nunique()
        return bool(unclear) == (self.row.p_joint_fwe > 0.05) and p == f"{self.row.p_joint_fwe:.2g}"

    def says_what_survives(self, listed):
        r"""(?:What survives|But single results survive|Some results have p_fwe <= 0.05, but) .*: (.*)\."""
        kinds = self.survivors.drop_duplicates(["metric", "first", "second"]).kind.value_counts()
        nets = self.tables["hypothesis_components"].query("p_fwe <= 0.05").cell.nunique()
        expected = {NOUNS[kind]: number for kind, number in kinds.items()} | ({"pipeline": nets} if nets else {})
        said = re.findall(rf"({NUMBER}) ({'|'.join(NOUNS.values())}|pipeline)", listed)
        return {noun: count(number) for number, noun in said} == expected

    def says_nothing_survives(self):
        r"""No single feature survives the correction over all pipelines\."""
        return self.survivors.empty and not (self.tables["hypothesis_components"].p_fwe <= 0.05).any()

    def says_most_consistent(self, name, agreement):
        r"""The most consistent is (.*), with (.* = #|a median .*)\."""
        (row,) = [row for _, row in self.survivors.iterrows() if feature_name(row, self.several) == name]
        return row.share_found == self.survivors.share_found.max() and self._agrees(row, agreement)

    def says_size(self, agreement):
        r"""It has (.*)\."""
        return self._agrees(self.tables["hypothesis_consensus"].iloc[0], agreement)

    def _agrees(self, row, text):
        """Against each pipeline's own rows, which an edge has only where it survives."""
        own = self.tables["hypothesis" if row.kind == "global" else "hypothesis_features"]
        own = own[(own.metric == row.metric) & (own.contrast == row.contrast)].dropna(subset="effect")
        if row.kind != "global":
            own = own[(own["first"] == row["first"]) & (own.second.fillna("") == row.fillna("").second)]
        sizes = [row.median_effect, row.min_effect, row.max_effect]
        if row.kind != "edge":
            assert np.allclose(sizes, own.effect.agg(["median", "min", "max"]), atol=1e-5)
        if row.n_cells == 1:
            return text == f"{self.row.effect_size} = {sizes[0]:.2f}"
        signed = own.effect * (1 if " it is positive " in text else -1) > 0
        same = round(row.share_same_sign * row.n_cells) if row.kind == "edge" else signed.sum()
        found, opposite = ((own.p_fwe_cell[side] <= 0.05).sum() for side in (signed, ~signed))
        expected = [*(f"{size:.2f}" for size in sizes), same, row.n_cells, found, *([opposite] if opposite else [])]
        return re.findall(NUMBER, text) == list(map(str, expected)) and "(lowest pipeline" in text

    def says_opposites(self, number):
        r"""Pipelines find opposite signs for (#) features?\."""
        return count(number) == (self.tables["hypothesis_consensus"].share_opposite > 0).sum()

    def echoed(self):
        """The tests of mean FC behind the graph results that are claimed."""
        claimed = self.tested[self.tested.n_fwe > 0]
        claimed = pd.concat([claimed, self.finders]) if self.row.p_joint_fwe <= 0.05 else claimed
        sources = claimed[claimed.kind.isin(["global", "node"])][[*self.fc_axes, "contrast"]].drop_duplicates()
        return sources.merge(self.mean_fc)

    def says_echo(self, some, total, effect, p):
        r"""The graph results may only echo .* in (?:(#) of the (#) FC|the FC) .* = (#), p = (#)\)\."""
        behind = self.echoed()
        differing = behind[behind.p_permutation <= 0.05]
        assert [count(some or "1"), count(total or "1")] == [differing.cell.nunique(), behind.cell.nunique()]
        clearest = differing[differing.p_permutation == differing.p_permutation.min()]
        return effect in [f"{one:.2f}" for one in clearest.effect] and p == f"{differing.p_permutation.min():.2g}"

    def says_all_or_none_find_it(self, which):
        r"""Taken alone, (every|no) pipeline finds an effect\."""
        return self.finders.pipeline.nunique() == (self.tested.pipeline.nunique() if which == "every" else 0)

    def says_who_finds_it(self, some, total, names, axis, levels):
        r"""Taken alone, (#) of the (#) pipelines finds? an effect(?:: (.*)|; by ([\w ]+), (.*))\."""
        assert [count(some), count(total)] == [one.pipeline.nunique() for one in (self.finders, self.tested)]
        if names:
            return set(names.split(" and ")) == set(self.finders.pipeline)
        said = re.findall(rf"({NUMBER}) of ({NUMBER}) with (a graph|no graph|\w+)", levels)

        def at(rows, level):
            if axis == "kind of pipeline":
                return rows.pipeline[rows["filter"].notna() == (level == "a graph")].nunique()
            return rows.pipeline[rows[axis] == level].nunique()

        return said and all([count(a), count(b)] == [at(self.finders, one), at(self.tested, one)] for a, b, one in said)

    def says_dependence(self, kind, name, axis, numbers):
        r"""The (size|sign) of the effect on (.*) (?:depends on|flips with) (\w+): .*? is (# with .*)\."""
        ours, level, theirs, other, p = re.match(
            r"(\S+) with (\S+) and (\S+) with (\S+) .*? = ([^;)]+)", numbers
        ).groups()
        rows = self.tables["hypothesis_choices"]
        rows = rows[(rows.axis == axis) & (rows.level == level) & (rows.other_level == other)]
        (row,) = [row for _, row in rows.iterrows() if feature_name(row, self.several) == name]
        sizes = np.array([row.effect, row.other_effect])
        sizes = sizes if row.measure == "effect" else np.sqrt(np.maximum(sizes, 0))
        assert [ours, theirs, p] == [f"{sizes[0]:.2f}", f"{sizes[1]:.2f}", f"{row.p_fwe:.2g}"]
        assert sizes.prod() < 0 or not row.sign_flip
        if share := re.search(r"explains (\d+%)", numbers):
            shares = self.tables["hypothesis_shares"].query("term == @axis")
            own = [one.share for _, one in shares.iterrows() if feature_name(one, self.several) == name]
            assert [share[1]] == [f"{one:.0%}" for one in own]
        return (kind == "sign") == row.sign_flip and (row.p_fwe > 0.05) == ("may be chance" in numbers)

    def says_untested_pipelines(self, number, reason):
        r"""(#) further pipelines? had no test, (?:mostly )?because (.*)\."""
        lost = self.every[~self.every.pipeline.isin(self.tested.pipeline)]
        return count(number) == lost.pipeline.nunique() and reason in set(lost.reason)

    def says_who(self, number, groups, fewest):
        r"""Tested (?:with)?in (#) subjects(?: \((.*?)\))?[^;]*(?:; some pipelines keep only (#))?\."""
        assert [count(number), count(fewest or number)] == self.tested.n_subjects.agg(["max", "min"]).tolist()
        sizes = [count(one) for one in re.findall(rf"(?:^|, )({NUMBER}) ", groups or "")]
        return not sizes or self.row.design == "within" or sum(sizes) == count(number)

    def says_adjusted(self, names):
        r"""Adjusted for (.*?)(?:; not for .*|, and for nothing else)\."""
        return re.split(", | and ", names) == self.row.adjusted_for.replace("none", "nothing").split(", ")

    def says_more_of_the_sample(self):
        r"""(?:Left out: |Given .*, only |The test rests on |There are too few subjects|Only a straight line ).*"""
        return True  # No table counts these. The tests of designs hold them against the scans.


class PredictionClaims:
    """Of one row of prediction_summary.tsv."""

    def __init__(self, rows, summary, axes):
        self.rows, self.summary, self.axes = rows[rows.outcome == summary.outcome].dropna(subset="r"), summary, axes
        self.passing = self.rows.query("p_fwe <= 0.05 and r > 0")

    def says_evidence(self, unclear, who, p):
        r"""(There is no clear evidence that c|C)onnectivity predicts (.*) \(family-wise p = (#)\)\."""
        sizes = re.findall(rf"(?:\(| in )({NUMBER})(?:\)| subjects)", who)
        assert sum(map(count, sizes)) == self.summary.n_subjects
        skilled = self.rows[self.rows.r > 0] if (self.rows.r > 0).any() else self.rows
        return (unclear != "C") == self.passing.empty and p == f"{skilled.p_fwe.min():.2g}"

    def says_how_many_pass(self, tests, pipelines, passing):
        r"""Of (#) tests of linear models on (#) pipelines?, (#|none) pass(?:es)? that correction\."""
        said = [count(tests), count(pipelines), count(passing.replace("none", "0"))]
        return said == [len(self.rows), len(self.rows.drop_duplicates(self.axes)), len(self.passing)]

    def _named(self, model, score):
        def name(row):
            validation = {"loo": "leave-one-out", "twofold": "two-fold"}[row.validation]
            text = f"{MODELS[row.model]} on {'/'.join(row[self.axes])} ({validation})"
            return f"{text} for {row.group}" if self.rows.group.nunique() > 1 else text

        (row,) = [row for _, row in self.rows.iterrows() if name(row) == model]
        assert score == self._score(row.r, row.auc, row.balanced_accuracy)
        return row

    def _score(self, r, auc, balanced):
        return f"r = {r:.2f}" if np.isnan(auc) else f"AUC {auc:.2f} and balanced accuracy {balanced:.0%}"

    def says_whose_p(self, model, score):
        r"""That p belongs to (.*), with (.*)\."""
        row, scores = self._named(model, score), self.rows.auc.fillna(self.rows.r)
        is_highest = scores[row.name] == scores.max()
        return row.p_fwe == self.summary.p_fwe and is_highest != ("The highest score" in self.summary.sentence)

    def says_highest(self, model, score):
        r"""The highest score is that of (.*), with (.*)\."""
        scores = self.rows.auc.fillna(self.rows.r)
        return scores[self._named(model, score).name] == scores.max()

    def says_held_out(self, score):
        r"""When the best model is chosen and trained on half of the subjects, it has (.*) in the other half\."""
        return score == self._score(*self.summary[["held_out_r", "held_out_auc", "held_out_balanced_accuracy"]])

    def says_comparable(self, number):
        r"""Given site and covariates, only (#) .*"""
        return count(number) < self.summary.n_subjects and count(number) in set(self.rows.n_comparable)

    def says_not_curved(self, names):
        r"""There are too few subjects to let the effect of (.*) curve\."""
        return names in set(self.rows.not_curved) and f"{names} squared" not in self.summary.adjusted_for


def check_hypotheses(tables, axes, fc_axes=None):
    met = set()
    for _, row in tables["hypothesis_joint"].iterrows():
        claims = HypothesisClaims(tables, row, axes, fc_axes)
        own = check(row.text, claims)
        assert ("says_echo" in own) == (claims.echoed().p_permutation <= 0.05).any(), row.text
        assert not (row.text.startswith("There is no clear") and "What survives" in row.text), row.text
        met |= own
    return met
