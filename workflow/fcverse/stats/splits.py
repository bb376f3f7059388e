"""Who trains with whom, and whose outcomes may be swapped. Neither looks at an outcome or an edge."""

from collections import defaultdict

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints

_SITE_WEIGHT = 100.0


def matched_halves(covariates: Floats, sites: Ints, families: Ints, rng: np.random.Generator) -> Bools:
    """True for the first half. Families stay whole; the halves match in site, then in size and covariates.

    Families come largest first, otherwise at random, and each joins the half that leaves the sums closer.
    """
    spread = covariates.std(axis=0)
    standard = (covariates - covariates.mean(axis=0))[:, spread > 0] / spread[spread > 0]
    traits = np.column_stack([_SITE_WEIGHT * (sites[:, None] == np.unique(sites)), np.full(len(sites), 2), standard])
    _, family, sizes = np.unique(families, return_inverse=True, return_counts=True)
    totals = np.zeros((len(sizes), traits.shape[1]))
    np.add.at(totals, family, traits)
    gap = np.zeros(traits.shape[1])
    first = np.zeros(len(sizes), bool)
    for index in np.lexsort((rng.random(len(sizes)), -sizes)):
        first[index] = gap @ totals[index] <= 0
        gap += totals[index] if first[index] else -totals[index]
    return first[family]


def shuffles(strata: Ints, families: Ints, count: int, rng: np.random.Generator) -> Ints:
    """count x subjects: whose outcome each subject gets, always from the same stratum.

    A family swaps whole with one of the same size and strata, and its members swap among themselves, so the
    likeness of relatives is in every shuffle as it is in the data.
    """
    members: dict[int, list[int]] = defaultdict(list)
    for subject in np.argsort(strata, kind="stable"):
        members[families[subject]].append(subject)
    alike: dict[tuple[int, ...], list[list[int]]] = defaultdict(list)
    for family in members.values():
        alike[tuple(strata[family])].append(family)

    donors = np.empty((count, len(strata)), np.int64)
    for kinds, group in alike.items():
        seats = np.array(group)
        swapped = seats[rng.random((count, len(seats))).argsort(axis=1)]
        within = (np.array(kinds) + rng.random(swapped.shape) / 2).argsort(axis=2)
        donors[:, seats] = np.take_along_axis(swapped, within, axis=2)
    return donors
