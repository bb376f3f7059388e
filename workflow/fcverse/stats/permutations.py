"""Permutations of subjects that keep sites and families as they are."""

from collections import defaultdict

import numpy as np

from fcverse.core.arrays import Ints
from fcverse.core.seeds import generator


def permutations(site: Ints, family: Ints, count: int, seed: int) -> Ints:
    """Permutations x subjects: who stands in for each. The first of the `count` + 1 leaves everyone in place.

    Families swap whole with those of the same size and sites, and the members of a family swap within their site.
    """
    members = defaultdict[int, list[int]](list)
    for subject in np.argsort(site, kind="stable").tolist():
        members[family[subject]].append(subject)
    alike = defaultdict[tuple[int, ...], list[list[int]]](list)
    for people in members.values():
        alike[tuple(site[people].tolist())].append(people)
    random, donors = generator("hypothesis", seed), np.tile(np.arange(len(site)), (count + 1, 1))
    for sites, families in sorted(alike.items()):
        block = np.array(families)
        moved = block[np.argsort(random.random((count, len(block))), axis=1)]
        donors[1:, block] = np.take_along_axis(moved, np.argsort(sites + random.random(moved.shape), axis=2), axis=2)
    return donors
