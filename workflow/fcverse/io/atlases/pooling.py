"""Sums points into the parcels of many atlases at once.

Points that lie in the same parcel of every atlas need to be added together only once. So points are pooled into such
pieces, the atlases are split into groups, and each group pools the pieces further, down to single atlases. Each point
still enters each of its parcels exactly once; only the order of the additions changes.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fcverse.core.arrays import Ints
from fcverse.core.seeds import generator

GROUPS = 3
Summer = Callable[[Any], list[Any]]
"""From points x frames to parcels x frames, for each atlas."""


def summer(members: Sequence[Any], points: Ints) -> Summer:
    """`members` are sparse CSC matrices of parcels x all points. The values to sum will be those of `points`."""
    random = generator("pooling")
    # A point's mark is the sum of a random 64-bit number for each of its parcels, so equal marks mean equal parcels.
    marks = [
        matrix.T.astype(np.uint64) @ random.integers(2**64, size=matrix.shape[0], dtype=np.uint64) for matrix in members
    ]

    def pooled(atlases: Ints, units: Ints) -> Summer:
        """`units` holds one point of each piece that the caller has formed."""
        if len(atlases) == 1:
            matrix = members[atlases[0]][:, units].tocsr()
            return lambda values: [matrix @ values]
        mark = np.sum([marks[atlas][units] for atlas in atlases], axis=0)
        _, first, piece = np.unique(mark, return_index=True, return_inverse=True)
        in_file_order = np.argsort(np.argsort(first))[piece]
        pool = sparse.csr_array((np.ones(len(units), np.float32), (in_file_order, np.arange(len(units)))))
        groups = [pooled(group, units[np.sort(first)]) for group in np.array_split(atlases, min(GROUPS, len(atlases)))]

        def add(values: Any) -> list[Any]:
            pieces = pool @ values
            return [sums for group in groups for sums in group(pieces)]

        return add

    return pooled(np.arange(len(members)), points)
