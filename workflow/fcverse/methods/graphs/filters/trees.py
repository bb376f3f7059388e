"""Filters built on the spanning tree of greatest weight, which is that of least length."""

from collections.abc import Iterator

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.graphs.filters.pairs import Ends, edges_strongest_first, mask_of, pair_ends, strongest_first

FORESTS_PER_PASS = 64


def mst(values: Floats, n: int) -> Bools:
    """The tree that Kruskal's method builds, strongest pair first."""
    order = strongest_first(values)
    return mask_of(_take_forests(order, *pair_ends(n), n, 1)[0][0], n)


def percolation(values: Floats, n: int) -> Bools:
    """The pairs at least as strong as the weakest edge of the tree."""
    return values >= values[mst(values, n)].min()


def successive_forests(weights: Floats, n: int) -> Iterator[Ints]:
    """The pairs of the spanning forest of greatest weight, then of that of the remaining edges, until none is left."""
    order = edges_strongest_first(weights)
    while len(order):
        forests, sizes, order = _take_forests(order, *pair_ends(n), n, FORESTS_PER_PASS)
        yield from (forest[:size] for forest, size in zip(forests, sizes, strict=True) if size)


@kernel()
def _take_forests(order: Ints, lower: Ends, higher: Ends, n: int, count: int) -> tuple[Ints, Ints, Ints]:
    """The pairs of the first `count` edge-disjoint spanning forests, their sizes, and what is left of `order`,
    which is overwritten.

    The forests grow in one pass, as an edge belongs to the first in which it closes no cycle. Nodes joined in one
    forest are joined in every earlier one, so that first forest's number is the count of those that join them.
    """
    tree = np.empty((n, count), np.int32)
    last_tree = np.empty(n, np.int32)
    following, members = np.empty((count, n), np.int32), np.empty((count, n), np.int32)  # a tree's nodes form a ring
    for node in range(n):
        last_tree[node] = node
        for forest in range(count):
            tree[node, forest], following[forest, node], members[forest, node] = node, node, 1
    forests, sizes = np.empty((count, n - 1), np.int64), np.zeros(count, np.int64)
    left = 0
    for pair in order:
        if sizes[count - 1] == n - 1 or last_tree[lower[pair]] == last_tree[higher[pair]]:
            order[left] = pair
            left += 1
            continue
        u, v, forest = lower[pair], higher[pair], 0
        for earlier in range(count):
            forest += tree[u, earlier] == tree[v, earlier]
        forests[forest, sizes[forest]] = pair
        sizes[forest] += 1
        small, large = tree[u, forest], tree[v, forest]
        if members[forest, small] > members[forest, large]:
            small, large = large, small
        node = small
        for _ in range(members[forest, small]):
            tree[node, forest] = large
            last_tree[node] = tree[node, count - 1]
            node = following[forest, node]
        following[forest, small], following[forest, large] = following[forest, large], following[forest, small]
        members[forest, large] += members[forest, small]
    return forests, sizes, order[:left]
