"""The edges within a network, or between two."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from fcverse.core.arrays import Ints, Texts

Pair = tuple[str, str]


def edges_by_pair(network: Texts, unassigned: Sequence[str]) -> dict[Pair, Ints]:
    """The edges of each pair of networks that has any. Parcels with no network take no part."""
    names, number = np.unique(network, return_inverse=True)
    ends = np.sort(number[np.array(np.triu_indices(len(network), 1))], axis=0)
    code = ends[0] * len(names) + ends[1]
    named = combinations_with_replacement(np.flatnonzero(~np.isin(names, ["", *unassigned])).tolist(), 2)
    found = {(str(names[a]), str(names[b])): np.flatnonzero(code == a * len(names) + b) for a, b in named}
    return {pair: edges for pair, edges in found.items() if edges.size}
