"""The specification curve of each metric, and the joint tests."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fcverse.analyses.hypothesis.subjects import Subjects
from fcverse.analyses.verdict.columns import laid_out
from fcverse.core.arrays import Floats, Row, Tables
from fcverse.core.errors import Infeasible
from fcverse.methods.effects.effects import Model, Null, share_at_least

ALPHA = 0.05
CONSTANT = "the metric is constant, lacks a value in some scan, or follows from the covariates"

Curve = Sequence[tuple[Row, Floats | None]]
"""For each cell, the start of its row, and the metric in each scan. A cell with None has its `reason`."""


def hypothesis_tables(
    curves: Mapping[str, Curve], subjects: Subjects, options: Mapping[str, Any], seed: int, n_missing: int = 0
) -> Tables:
    """Raises Infeasible."""
    model = Model(subjects, bool(options["contrast"]), options["permutations"], seed)
    rows, nulls, tested, sizes = list[Row](), dict[str, Null](), dict[str, list[Row]](), []
    for metric, curve in curves.items():
        own: list[Row] = [start | {"metric": metric} for start, values in curve if values is not None]
        if own:
            effects, null = model.test(subjects.means(np.array([v for _, v in curve if v is not None]).T))
            for number, row in enumerate(own):
                row |= {name: float(column[number]) for name, column in vars(effects).items()}
                row |= {"n_subjects": len(subjects.tested), "reason": CONSTANT * bool(np.isnan(row["r"]))}
            if ordered := sorted((row for row in own if not row["reason"]), key=lambda row: row["effect"]):
                tested[metric], nulls[metric] = ordered, null
                sizes += [abs(row["r"]) for row in ordered]
                for position, row in enumerate(ordered, start=1):
                    row["position"] = position
        rows += [*tested.get(metric, ()), *(row for row in own if row["reason"])]
        rows += [start | {"metric": metric} for start, values in curve if values is None]
    if not tested:
        raise Infeasible("no cell has a global metric that varies between these subjects")
    everything = [row for own in tested.values() for row in own]
    largest = np.max([null.largest for null in nulls.values()], axis=0)
    for row, p in zip(everything, share_at_least(largest, np.array(sizes)).tolist(), strict=True):
        row["p_fwe"] = p
    squares = np.sum([null.squares for null in nulls.values()], axis=0)
    joint = [_summary(everything) | {"metric": "all", "p_joint": float(share_at_least(squares, squares[0]))}]
    each = {metric: share_at_least(null.squares, null.squares) for metric, null in nulls.items()}
    smallest = np.min(list(each.values()), axis=0)
    for metric, own in tested.items():
        effect = np.array([row["effect"] for row in own])
        row = {"metric": metric, "p_joint": each[metric][0], "p_joint_fwe": np.mean(smallest <= each[metric][0])}
        joint.append(_summary(own) | row | {"median_effect": np.median(effect), "share_positive": np.mean(effect > 0)})
    common = _described(subjects, options) | {"partial": n_missing > 0}
    common["unequal"] = any("unequal_lengths" in row.get("flags", ()) for row in everything)
    return laid_out({"hypothesis": rows, "hypothesis_joint": [_worded(row | common, n_missing) for row in joint]})


def _summary(rows: Sequence[Row]) -> Row:
    return {
        "n_tests": len(rows),
        "share_significant": np.mean([row["p_permutation"] <= ALPHA for row in rows]),
        "n_fwe": sum(row["p_fwe"] <= ALPHA for row in rows),
    }


def _described(subjects: Subjects, options: Mapping[str, Any]) -> Row:
    groups = options["contrast"]
    return {
        "contrast": options["variable"] + (f": {groups[0]} - {groups[1]}" if groups else ""),
        "effect_size": "d" if groups else "r",
        "adjusted_for": ", ".join(subjects.covariates) or "none",
        "n_subjects": len(subjects.tested),
        "n_permutations": options["permutations"],
    }


def _worded(row: Row, n_missing: int) -> Row:
    """A metric's finding rests on its family-wise p, since the table has several."""
    whole = row["metric"] == "all"
    p, kind = (row["p_joint"], "joint") if whole else (row["p_joint_fwe"], "family-wise joint")
    finding = "is evidence of an" if p <= ALPHA else "is no clear evidence of an"
    text = f"There {finding} effect of {row['contrast']} on {'the global metrics' if whole else row['metric']}"
    text += f" across the pipelines ({kind} p = {p:.3g}, {row['n_subjects']} subjects)."
    if not whole:
        text += f" The median {row['effect_size']} is {row['median_effect']:.2f},"
        text += f" and {row['share_positive']:.0%} of the effects are positive."
    text += f" Of {row['n_tests']:,} single tests, {row['n_fwe']:,} survive the family-wise correction."
    if row["unequal"]:
        text += " Scans differ in length, which can itself move a metric."
    if n_missing:
        text += f" This test is partial: {n_missing:,} of the cells did not finish."
    return row | {"text": text}
