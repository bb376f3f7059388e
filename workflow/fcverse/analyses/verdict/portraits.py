"""Portrait divergence within and between subjects: the reliability of a graph's whole topology (Luppi et al. 2024)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.seeds import generator
from fcverse.methods.scores.repeats import Repeats
from fcverse.stats.design import Design, codes
from fcverse.stats.resampling import resampling_units

GROUP = 8
"""Subjects whose graphs are compared with each other. All pairs would take the square of the time, for little gain."""


def comparison_groups(design: Design, task: str, seed: int) -> list[Ints]:
    """The rows of the task's scans, in random groups of subjects from one site."""
    rows = np.flatnonzero(design.task == task)
    subject = codes(design.subject[rows])
    first = rows[np.unique(subject, return_index=True)[1]]
    site = np.zeros(len(first), dtype=np.int64) if design.site is None else codes(design.site[first])
    order, groups = generator("portraits", seed).permutation(len(first)), []
    for one in range(site.max() + 1):
        people = order[site[order] == one]
        groups += [rows[np.isin(subject, group)] for group in np.array_split(people, max(len(people) // GROUP, 1))]
    return groups


def pair_divergences(graphs: Sequence[Floats], binary: bool, groups: Sequence[Ints]) -> Floats:
    """Scans x scans, and NaN for two scans of different groups."""
    from fcverse.methods.graphs.adjacency import adjacency  # loads numba
    from fcverse.methods.graphs.portrait import divergences, portraits

    found = np.full((len(graphs), len(graphs)), np.nan)
    for rows in groups:
        found[np.ix_(rows, rows)] = divergences([portraits(adjacency(graphs[row]), binary)[0] for row in rows.tolist()])
    return found


def compared_pairs(divergence: Floats, design: Design, repeats: Repeats) -> tuple[Bools, Bools]:
    """Scans x scans: a subject's retests, and scans of unrelated people that are as far apart."""
    subject, occasion = codes(design.subject), repeats.occasions(design)
    unit, apart = resampling_units(design)[subject], np.isfinite(divergence) & (occasion[:, None] != occasion)
    return apart & (subject[:, None] == subject), apart & (unit[:, None] != unit)


def mean_divergences(divergence: Floats, design: Design, repeats: Repeats, weights: Floats) -> Floats:
    """2 x subsets: the mean within subjects and between them, for subsets x subjects of 0 or 1."""
    inside = weights[:, codes(design.subject)]
    sums = [
        [np.vecdot(inside @ np.where(pairs, values, 0), inside) for values in (divergence, 1.0)]
        for pairs in compared_pairs(divergence, design, repeats)
    ]
    with np.errstate(invalid="ignore"):
        return np.array([total / count for total, count in sums])


def portrait_table(divergence: Floats, design: Design, repeats: Repeats) -> pd.DataFrame:
    (within,), (between,) = mean_divergences(divergence, design, repeats, np.ones((1, len(set(design.subject)))))
    counts = [int(pairs.sum()) // 2 for pairs in compared_pairs(divergence, design, repeats)]
    row = {"within": within, "between": between, "n_within": counts[0], "n_between": counts[1]}
    return pd.DataFrame([row | {"repeats": repeats.span}])
