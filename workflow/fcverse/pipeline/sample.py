"""Describes a parcellation's sample, and how the scans that it lost differ from those that it kept."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fcverse.core.arrays import Bools, Floats, Texts
from fcverse.methods.scores.motion import score_motion
from fcverse.methods.scores.options import ScoreOptions
from fcverse.pipeline.records import LeftOut, ScanRecord, excluded_table
from fcverse.stats.design import Design

COMPARED = ["variable", "category", "statistic", "excluded", "kept", "n_excluded", "n_kept", "p"]


def describe_sample(
    records: Sequence[ScanRecord], design: Design, options: ScoreOptions, seed: int
) -> dict[str, pd.DataFrame]:
    lost, tables = np.array([bool(record.excluded) for record in records]), {}
    if not lost.all():
        tables["icc_motion"] = score_motion(design.take(np.flatnonzero(~lost)), options, seed)
    if lost.any():
        tables["excluded_summary"] = compare_excluded(design, lost)
    facts = [
        one.identity | {"included": not one.excluded, "tr": one.tr, "frames": one.frames or None} for one in records
    ]
    tables["scans"] = pd.DataFrame(facts).join(pd.DataFrame([one.motion for one in records])).assign(**design.motion)
    needs = {"qcfc": design.motion | design.covariates}
    if any(model.startswith("lmm") for model in options.icc_models):
        needs["lmm"] = design.model_covariates
    tables["excluded"] = excluded_table(
        LeftOut(records[row], score, f"{name} is missing")
        for score, variables in needs.items()
        for name, values in variables.items()
        for row in np.flatnonzero(~lost & ~design.complete({name: values})).tolist()
    )
    return tables


def compare_excluded(design: Design, excluded: Bools) -> pd.DataFrame:
    """Medians with a Mann-Whitney p for numbers; for a category, its share of each group with Fisher's exact p."""
    variables = {**design.motion, **({} if design.site is None else {"site": design.site}), **design.covariates}
    rows = [
        (name, *row)
        for name, values in variables.items()
        for row in (_categories if values.dtype.kind == "U" else _numbers)(values, excluded)
    ]
    return pd.DataFrame(rows, columns=COMPARED)


def _numbers(values: Floats | Texts, excluded: Bools) -> Iterator[tuple[Any, ...]]:
    from scipy import stats  # half a second that a study with no exclusion need not spend

    lost, kept = (values[side & ~np.isnan(values)].astype(float) for side in (excluded, ~excluded))
    if len(lost) and len(kept):
        p = stats.mannwhitneyu(lost, kept).pvalue
        yield (None, "median", np.median(lost), np.median(kept), len(lost), len(kept), p)


def _categories(values: Floats | Texts, excluded: Bools) -> Iterator[tuple[Any, ...]]:
    from scipy import stats  # half a second that a study with no exclusion need not spend

    lost, kept = (values[side & (values != "")] for side in (excluded, ~excluded))
    for category in np.unique(values[values != ""]).tolist() if len(lost) and len(kept) else ():
        counts = [int((side == category).sum()) for side in (lost, kept)]
        p = stats.fisher_exact([counts, [len(lost) - counts[0], len(kept) - counts[1]]]).pvalue
        yield (category, "share", counts[0] / len(lost), counts[1] / len(kept), counts[0], counts[1], p)
