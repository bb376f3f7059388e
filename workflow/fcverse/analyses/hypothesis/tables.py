"""Joins the tests of all cells into the tables of the hypotheses."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fcverse.analyses.hypothesis.cell import CURVED, Draws, Heading
from fcverse.analyses.hypothesis.choices import EffectCurve, curves_of, level_differences, shares_of
from fcverse.analyses.hypothesis.columns import TABLES, Block, stacked
from fcverse.analyses.hypothesis.consensus import Consensus
from fcverse.analyses.hypothesis.familywise import ALPHA, Nulls
from fcverse.analyses.hypothesis.options import KINDS
from fcverse.analyses.hypothesis.question import Question
from fcverse.analyses.hypothesis.sample import Headcount
from fcverse.analyses.hypothesis.sentences import Findings, adjusted_for
from fcverse.analyses.hypothesis.specification import Specification, TestedCell, row_start

MOST_NODE_ROWS = 1_000_000
"""Beyond this, a node is listed in a pipeline only where it survives, as an edge always is."""


def hypothesis_tables(
    questions: Sequence[Question],
    cells: Sequence[TestedCell],
    axes: Sequence[str],
    draws: Draws,
    whole: Mapping[str, Headcount],
    n_missing: int = 0,
) -> dict[str, pd.DataFrame]:
    """`whole` counts whom each hypothesis would test if no scan were lost. Each cell is read twice, and not kept."""
    nulls, nodes = Nulls(), 0
    for cell in cells:
        nulls.add(found := cell.load())
        nodes += sum(len(heading.names.first) for heading, _ in found if heading.names.kind == "node")
    blocks: dict[str, list[Block]] = {table: [] for table in TABLES}
    tested, untested = defaultdict[str, list[Specification]](list), defaultdict[str, list[Heading]](list)
    for cell in cells:
        for heading, tests in (found := cell.load()):
            if tests:
                one = Specification(cell, heading, tests, found, nulls, nodes <= MOST_NODE_ROWS)
                tested[heading.hypothesis].append(one)
            else:
                untested[heading.hypothesis].append(heading)
                table = "hypothesis" if heading.names.kind == "global" else "hypothesis_cells"
                blocks[table].append((row_start(cell, heading), {}))
    for own in tested.values():
        _add_details(blocks, own, draws.seed)
    tables = {table: stacked(rows, table, axes) for table, rows in blocks.items()}
    tables["hypothesis"] = _along_the_curves(tables["hypothesis"])
    for question in questions:
        own = tested[question.name]
        findings = Findings(question, tables, own, whole[question.name], len(questions))
        common = {"hypothesis": question.name, "design": question.design, "effect_size": question.effect_size}
        start = common | {"adjusted_for": ", ".join(adjusted_for(question)) or "none", "n_permutations": draws.count}
        for row in _joint_rows(question, own, nulls, findings, untested[question.name]):
            note = f" This test is partial: {n_missing:,} of the pipelines did not finish." * bool(n_missing)
            blocks["hypothesis_joint"].append(
                (start | row | {"partial": n_missing > 0, "text": f"{row['text']}{note}"}, {})
            )
    return tables | {"hypothesis_joint": stacked(blocks["hypothesis_joint"], "hypothesis_joint", axes)}


def _by_metric(tested: Sequence[Specification]) -> dict[tuple[str, str], list[Specification]]:
    groups = defaultdict[tuple[str, str], list[Specification]](list)
    for one in sorted(tested, key=lambda one: KINDS.index(one.heading.names.kind)):
        groups[one.heading.contrast, one.heading.names.metric].append(one)
    return groups


def _add_details(blocks: dict[str, list[Block]], tested: Sequence[Specification], seed: int) -> None:
    """Of one hypothesis, for every table but the joint one."""
    curves: list[EffectCurve] = []
    for members in _by_metric(tested).values():
        kind, alike = members[0].heading.names.kind, defaultdict[str, list[Specification]](list)
        curves += curves_of(members)
        for member in members:
            alike["" if kind in CURVED else member.cell.place["parcellation"]].append(member)
            if kind == "global":
                blocks["hypothesis"].append(
                    (member.shared | {name: one[0] for name, one in member.columns.items()}, {})
                )
            else:
                blocks["hypothesis_cells"].append((member.shared | member.summary, {}))
            blocks["hypothesis_components"] += member.components
            blocks["hypothesis_component_edges"] += member.component_edges
        for consensus in map(Consensus, alike.values()):
            blocks["hypothesis_consensus"].append(consensus.of_features())
            blocks["hypothesis_features"] += [] if kind == "global" else consensus.in_each_pipeline()
    blocks["hypothesis_shares"] += [block for curve in curves for block in shares_of(curve)]
    blocks["hypothesis_choices"] += level_differences(curves, seed)


def _along_the_curves(rows: pd.DataFrame) -> pd.DataFrame:
    """Each curve's rows from the lowest effect, and then those with none."""
    curves = rows.groupby(["hypothesis", "contrast", "metric"], sort=False)
    rows["position"] = curves["effect"].rank(method="first").astype("Int64")
    return rows.iloc[np.lexsort([rows["effect"].to_numpy(np.float64), curves.ngroup().to_numpy()])].reset_index(
        drop=True
    )


def _joint_rows(
    question: Question, tested: Sequence[Specification], nulls: Nulls, findings: Findings, untested: Sequence[Heading]
) -> list[dict[str, object]]:
    """First the row of the whole hypothesis."""
    start = {
        "metric": "all",
        "contrast": next(iter(question.contrasts)) if len(question.groups) < 3 else question.variable,
    }
    if not tested:
        return [start | {"text": findings.of_nothing(untested), "n_tests": 0, "n_cells": 0}]
    p, corrected = nulls.of_hypothesis(question.name)
    rows = [
        start | _counts(tested) | {"p_joint": p, "p_joint_fwe": corrected} | findings.of_hypothesis(corrected, untested)
    ]
    for (contrast, metric), members in _by_metric(tested).items():
        p, corrected = nulls.of_curve((question.name, contrast, metric))
        effects = np.concatenate([member.effect[~np.isnan(member.effect)] for member in members])
        row = {"metric": metric, "kind": members[0].heading.names.kind, "contrast": contrast, "p_joint": p}
        row |= {"p_joint_fwe": corrected, "median_effect": np.median(effects), "share_positive": np.mean(effects > 0)}
        rows.append(row | _counts(members) | findings.of_metric(members, corrected))
    return rows


def _counts(members: Sequence[Specification]) -> dict[str, object]:
    tests = sum(member.n_tested for member in members)
    return {
        "share_significant": sum(member.n_significant for member in members) / tests,
        "n_fwe": sum(np.count_nonzero(member.p_fwe <= ALPHA) for member in members),
        "n_tests": tests,
        "n_cells": len({member.cell.id for member in members}),
        "n_subjects": max(member.heading.headcount.subjects for member in members if member.heading.headcount),
    }
