"""How the scans that a parcellation lost differ from those that it kept."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from fcverse.core.arrays import Bools, Floats, Row, Texts
from fcverse.stats.design import Design


def compare_excluded(design: Design, excluded: Bools) -> list[Row]:
    """Medians with a Mann-Whitney p for numbers; for a category, its share of each group with Fisher's exact p."""
    variables = {**design.motion, **({} if design.site is None else {"site": design.site}), **design.covariates}
    rows = []
    for name, values in variables.items():
        compared = _categories(values, excluded) if values.dtype.kind == "U" else _numbers(values, excluded)
        rows += [{"variable": name, **row} for row in compared]
    return rows


def _numbers(values: Floats | Texts, excluded: Bools) -> Iterator[Row]:
    lost, kept = (values[side & ~np.isnan(values)].astype(float) for side in (excluded, ~excluded))
    if len(lost) and len(kept):
        p = stats.mannwhitneyu(lost, kept).pvalue
        yield _row(None, "median", np.median(lost), np.median(kept), len(lost), len(kept), p)


def _categories(values: Floats | Texts, excluded: Bools) -> Iterator[Row]:
    lost, kept = (values[side & (values != "")] for side in (excluded, ~excluded))
    for category in np.unique(values[values != ""]).tolist() if len(lost) and len(kept) else ():
        counts = [int((side == category).sum()) for side in (lost, kept)]
        p = stats.fisher_exact([counts, [len(lost) - counts[0], len(kept) - counts[1]]]).pvalue
        yield _row(category, "share", counts[0] / len(lost), counts[1] / len(kept), counts[0], counts[1], p)


def _row(*values: object) -> Row:
    return dict(zip(("category", "statistic", "excluded", "kept", "n_excluded", "n_kept", "p"), values, strict=True))
