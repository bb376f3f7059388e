"""How well scans tell people apart, from the scans x scans similarity.

The statistics take `subsets`, a 0/1 matrix of subsets x scans, and give a value for each subset.
"""

from collections.abc import Mapping
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from fcverse.core.arrays import Floats, Ints, Row, Tables
from fcverse.core.errors import Infeasible
from fcverse.methods.scores.features import known_mean, slices
from fcverse.methods.scores.icc import MIN_SUBJECTS
from fcverse.methods.scores.matching import TIE, Adjusted, Matching, Pair, block_of
from fcverse.methods.scores.repeats import repeated_task
from fcverse.stats.design import Design, codes
from fcverse.stats.linear import Groups, covariate_basis

TABLES = ("fingerprint", "fingerprint_pairs")


def separation(similarity: Floats, subject: Ints, site: Ints, subsets: Floats) -> tuple[Floats, Floats]:
    """Discriminability, and the mean similarity within subjects less that between subjects.

    For each ordered pair of a subject's scans, the rivals are other subjects' scans from the site of the second.
    """
    groups = Groups(subject)
    first, second = [], []
    for rows in (groups.first, *groups.later):
        scan = np.full(len(groups.size), -1)
        scan[subject[rows]] = rows
        paired = np.flatnonzero((scan[subject] >= 0) & (scan[subject] != np.arange(len(subject))))
        first.append(paired)
        second.append(scan[subject[paired]])
    one, other = np.concatenate(first), np.concatenate(second)
    wins, gaps = np.empty((2, len(one), len(subsets)))
    for part in slices(len(one), len(subject)):
        a, b = one[part], other[part]
        rival = (subject[a, None] != subject) & (site[b, None] == site)
        lead = similarity[a, b, None] - similarity[a]
        with np.errstate(invalid="ignore", divide="ignore"):
            rivals = (rival @ subsets.T) * (subsets[:, a] * subsets[:, b]).T
            wins[part] = (rival * (0.5 * (lead > TIE) + 0.5 * (lead >= -TIE))) @ subsets.T / rivals
            gaps[part] = (rival * lead) @ subsets.T / rivals
    return known_mean(wins, axis=0), known_mean(gaps, axis=0)


def acquisition_pairs(design: Design, task: str, min_share: float) -> list[Pair]:
    """The ordered pairs of acquisitions that share enough subjects. Only those within the task count."""
    subject, found = codes(design.subject), []
    for a, b in permutations([rows for rows in design.acquisitions() if len(rows) >= MIN_SUBJECTS], 2):
        shared, in_a, in_b = np.intersect1d(subject[a], subject[b], return_indices=True)
        if len(shared) >= MIN_SUBJECTS:
            found.append((a[in_a], b[in_b], bool(design.task[a[0]] == design.task[b[0]] == task)))
    least = min_share * max((len(a) for a, _, within in found if within), default=0)
    return [Pair(a, b, within and len(a) >= least) for a, b, within in found]


def fingerprint_tables(similarity: Floats, design: Design, options: Mapping[str, Any]) -> Tables:
    """The rows of TABLES. Raises Infeasible."""
    task = repeated_task(design, options["task"])
    usable = np.isfinite(similarity.diagonal()) & design.complete(design.site_covariate())
    if not usable.all():
        similarity, design = similarity[np.ix_(usable, usable)], design.take(usable)
    if not (design.task == task).any():
        raise Infeasible("in every scan all edges are equal, as in an empty or a complete binary graph")
    row, pairs = _score(similarity, design, task, options)
    if not row["n_pairs"]:
        raise Infeasible(
            f"no two acquisitions share {MIN_SUBJECTS} subjects with usable scans and rivals from their site;"
            " visits, sessions and runs need the same names across subjects"
        )
    rows = np.flatnonzero((design.task == task) & np.isfinite(design.dof))
    lengths = design.take(rows).length_covariate(options["dof_tolerance"])
    if lengths:
        basis, every = covariate_basis({"1/dof": 1 / design.dof}, rows), np.arange(len(rows))
        level = Adjusted(block_of(similarity, rows, rows), basis).block(every, every)
        again = _score(level, design.take(rows), task, options)[0]
        row |= {
            f"{name}_dof_adjusted": again[name] for name in ("accuracy", "discriminability", "within_minus_between")
        }
    return {"fingerprint": [row | {"task": task or None, "unequal_lengths": bool(lengths)}], "fingerprint_pairs": pairs}


def _score(similarity: Floats, design: Design, task: str, options: Mapping[str, Any]) -> tuple[Row, list[Row]]:
    site = np.zeros(len(design), dtype=np.int64) if design.site is None else codes(design.site)
    everyone, each = np.ones((1, len(design))), []
    subjects: set[str] = set()
    for pair in acquisition_pairs(design, task, options["min_acquisition_share"]):
        matching = Matching(pair, site, everyone)
        accuracy, chance = float(matching.accuracy(partial(block_of, similarity))[0]), float(matching.chance[0])
        asked = pair.target[np.bincount(site[pair.database])[site[pair.database]] > 1]
        row: Row = design.labels(pair.target[0], "target_") | design.labels(pair.database[0], "database_")
        row |= {"accuracy": accuracy, "chance": chance, "n_subjects": len(asked)}
        each.append(row | {"counted": pair.counted and len(asked) > 0})
        if pair.counted:
            subjects.update(design.subject[asked].tolist())
    counted = [row for row in each if row["counted"]]
    mean: Row = {name: float(known_mean(np.array([row[name] for row in counted]))) for name in ("accuracy", "chance")}
    wins, gap = separation(similarity, codes(design.subject, design.task), site, everyone * (design.task == task))
    mean |= {"discriminability": float(wins[0]), "within_minus_between": float(gap[0])}
    return mean | {"n_subjects": len(subjects), "n_pairs": len(counted)}, each
