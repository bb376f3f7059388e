"""Graphs as lists of neighbours, which is what the compiled kernels read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel

Nodes = NDArray[np.uint32]
"""Unsigned, so that a kernel need not look out for negative indices."""


class Adjacency(NamedTuple):
    """Graphs on the same N nodes, so that one compiled call serves many. Each edge stands at both of its ends.

    In graph g, node i's neighbours are `neighbours[starts[g, i] : starts[g, i + 1]]`, ascending.
    """

    starts: Ints
    neighbours: Nodes
    values: Floats


def adjacency(matrices: Floats) -> Adjacency:
    """The entries above the diagonal that are not 0, of one symmetric matrix or of a stack of them."""
    n = matrices.shape[-1]
    return from_triangles(matrices.reshape(-1, n * n).compress(~np.tri(n, dtype=np.bool_).ravel(), axis=1), n)


def from_triangles(triangles: Floats, n: int) -> Adjacency:
    """From graphs x pairs, in the order of `numpy.triu_indices(n, 1)`, with 0 for no edge."""
    places = np.flatnonzero(triangles != 0)
    return from_places(places, triangles.take(places), len(triangles), n)


def from_places(places: Ints, values: Floats, graphs: int, n: int) -> Adjacency:
    """From the edges' rising places in a flat array of graphs x pairs, and their values."""
    return Adjacency(*_both_ways(places, values.astype(np.float64, copy=False), graphs, n))


@kernel()
def _both_ways(places: Ints, values: Floats, graphs: int, n: int) -> tuple[Ints, Nodes, Floats]:
    starts, free = np.empty((graphs, n + 1), np.int64), np.empty(n, np.int64)
    lower, higher = np.empty(len(places), np.uint32), np.empty(len(places), np.uint32)
    neighbours, both = np.empty(2 * len(places), np.uint32), np.empty(2 * len(places))
    edge = row_end = 0
    for g in range(graphs):
        first = edge
        free[:] = 0
        for i in range(n):
            row_end += n - 1 - i
            while edge < len(places) and places[edge] < row_end:
                lower[edge], higher[edge] = i, n - (row_end - places[edge])
                free[i] += 1
                free[higher[edge]] += 1
                edge += 1
        starts[g, 0] = 2 * first
        for i in range(n):
            starts[g, i + 1], free[i] = starts[g, i] + free[i], starts[g, i]
        for e in range(first, edge):
            for own, other in ((lower[e], higher[e]), (higher[e], lower[e])):
                neighbours[np.uint64(free[own])], both[np.uint64(free[own])] = other, values[e]
                free[own] += 1
    return starts, neighbours, both


@kernel(inline="always")
def edges_of(starts: Ints | Nodes, node: int) -> range:
    """The places of a node's edges, given one graph's `starts`."""
    return range(np.uint64(starts[node]), np.uint64(starts[node + 1]))
