"""All shortest paths of an undirected graph, by eliminating nodes.

This is Gaussian elimination with (min, +) for (+, x), on blocks of four nodes.

1. From the last block to the first, find the shortest path from the block to each earlier node that passes only
   through the block and later nodes. Its latest nodes drop out as one shortcut, which is already known.
2. From the first block to the last, any path to an earlier node is such a shortcut, followed by a path between
   two earlier nodes, whose distance is already final.

Every entry is at all times the length of a real walk, so updating a few columns too many does no harm. Absent
shortcuts are skipped: a tree or a planar graph takes about N^2 steps, and a complete graph N^3 / 2.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.core.lanes import LANES, count_bits, load, shorter, store
from fcverse.methods.graphs.adjacency import Adjacency, Nodes, edges_of

BLOCK = 4
STREAMS = 32
"""Rows read side by side, few enough for the processor to fetch them ahead."""


class Distances(NamedTuple):
    """In graph g, the distance from i to j is `tables[g, places[g, i], places[g, j]]`, and inf if there is no path."""

    tables: Floats
    places: Ints

    def pairs(self, graph: int) -> Floats:
        """One graph's distances for the pairs of `numpy.triu_indices(n, 1)`."""
        return _pairs(self.tables[graph], self.places[graph])


def shortest_paths(lengths: Adjacency) -> Distances:
    """Of graphs whose values are positive lengths."""
    graphs, n = len(lengths.starts), lengths.starts.shape[1] - 1
    tables = workspace(graphs, n)
    return Distances(tables.reshape(graphs, n + BLOCK, -1), _solve(*lengths, tables))


def workspace(count: int, n: int) -> Floats:
    """Flat room for each of `count` tables of up to n nodes, starting on a cache line."""
    size = (n + BLOCK) * row_width(n)
    room = np.empty(count * size + 8)
    return room[-room.ctypes.data % 64 // 8 :][: count * size].reshape(count, size)


@kernel()
def row_width(n: int) -> int:
    """Whole runs, and one cache line more so that rows do not compete for the same place in the cache."""
    return (n + LANES - 1) // LANES * LANES + 8


@kernel()
def _pairs(table: Floats, place: Ints) -> Floats:
    n, pair = len(place), np.uint64(0)
    found = np.empty(n * (n - 1) // 2)
    for i in range(n):
        row = table[place[i]]
        for j in range(np.uint64(i + 1), np.uint64(n)):
            found[pair] = row[np.uint64(place[j])]
            pair += np.uint64(1)
    return found


@kernel()
def _solve(starts: Ints, neighbours: Nodes, lengths: Floats, tables: Floats) -> Ints:
    n = starts.shape[1] - 1
    places, width = np.empty((len(starts), n), np.int64), row_width(n)
    rows, steps = np.empty(n + BLOCK, np.int64), np.empty((n + BLOCK, BLOCK))
    for g in range(len(starts)):
        own, place, cells = starts[g], places[g], tables[g]
        _choose_places(own, neighbours, place)
        cells[:] = np.inf
        for i in range(n):
            for e in edges_of(own, i):
                cells[place[i] * width + place[neighbours[e]]] = lengths[e]
        close_paths(cells, n, rows, steps)
    return places


@kernel()
def close_paths(cells: Floats, n: int, rows: Ints, steps: Floats) -> None:
    """Turn lengths into distances in place.

    `cells` has n + BLOCK rows of `row_width`: lengths below the diagonal, and inf or lengths elsewhere.
    `rows` (n + BLOCK) and `steps` (n + BLOCK by BLOCK) are scratch space.
    """
    width = row_width(n)
    table = cells[: (n + BLOCK) * width].reshape(n + BLOCK, width)
    for k in range((n - 1) // BLOCK * BLOCK, -1, -BLOCK):
        count = 0
        for m in range(k + BLOCK, n):
            count += _note(rows, steps, count, m, table[m, k], table[m, k + 1], table[m, k + 2], table[m, k + 3])
        _relax_block(cells, width, k, 0, k + BLOCK, rows, steps, count)
        # Paths may also move about inside the block before they leave it.
        for r in range(BLOCK):
            rows[r], steps[r, r] = k + r, 0.0
            for q in range(r):
                steps[r, q] = steps[q, r] = table[k + r, k + q]
        for m in range(BLOCK):
            for r in range(BLOCK):
                for q in range(BLOCK):
                    steps[r, q] = min(steps[r, q], steps[r, m] + steps[m, q])
        _relax_block(cells, width, k, 0, k, rows, steps, BLOCK)
        for r in range(BLOCK):
            for q in range(BLOCK):
                table[k + r, k + q] = steps[r, q]

    for k in range(0, n, BLOCK):
        count = 0
        for j in range(k):
            count += _note(rows, steps, count, j, table[k, j], table[k + 1, j], table[k + 2, j], table[k + 3, j])
        _relax_block(cells, width, k, 0, k, rows, steps, count)
        for j in range(k):
            for r in range(BLOCK):
                table[j, k + r] = table[k + r, j]
        # With its columns now filled in, the block's own pairs can go through earlier nodes.
        _relax_block(cells, width, k, k // LANES * LANES, k + BLOCK, rows, steps, count)
        for r in range(BLOCK):
            for q in range(r):
                table[k + q, k + r] = table[k + r, k + q]


@kernel(inline="always")
def _note(rows: Ints, steps: Floats, count: int, row: int, a: float, b: float, c: float, d: float) -> bool:
    """List the steps from the block's four nodes to one row, and say whether any exists."""
    rows[count] = row
    steps[count, 0], steps[count, 1], steps[count, 2], steps[count, 3] = a, b, c, d
    return min(min(a, b), min(c, d)) < np.inf


@kernel()
def _relax_block(
    cells: Floats, width: int, k: int, start: int, end: int, rows: Ints, steps: Floats, count: int
) -> None:
    """Shorten the columns `start:end` of rows k..k+3 by a step to each listed row."""
    for first in range(0, count, STREAMS):
        for column in range(start, end, LANES):
            at = k * width + column
            a, b = load(cells, at, LANES), load(cells, at + width, LANES)
            c, d = load(cells, at + 2 * width, LANES), load(cells, at + 3 * width, LANES)
            for p in range(np.uint64(first), np.uint64(min(first + STREAMS, count))):
                onward = load(cells, rows[p] * width + column, LANES)
                a, b = shorter(a, onward + steps[p, 0]), shorter(b, onward + steps[p, 1])
                c, d = shorter(c, onward + steps[p, 2]), shorter(d, onward + steps[p, 3])
            store(cells, at, a)
            store(cells, at + width, b)
            store(cells, at + 2 * width, c)
            store(cells, at + 3 * width, d)


@kernel()
def _choose_places(starts: Ints, neighbours: Nodes, place: Ints) -> None:
    """An order that makes few shortcuts: the node with the fewest neighbours left goes last, and they are joined."""
    n = len(starts) - 1
    words = (n + 63) // 64
    joined = np.zeros((n, words), np.int64)
    degree = np.empty(n, np.int64)
    for i in range(n):
        degree[i] = starts[i + 1] - starts[i] + 1
        joined[i, i >> 6] |= 1 << (i & 63)
        for e in edges_of(starts, i):
            joined[i, neighbours[e] >> 6] |= 1 << (neighbours[e] & 63)
    for last in range(n - 1, -1, -1):
        least = n + 1
        for j in range(n):
            least = min(least, degree[j])
        i = 0
        while degree[i] != least:
            i += 1
        place[i], degree[i] = last, n + 1
        joined[i, i >> 6] ^= 1 << (i & 63)
        if least > last:  # what is left is complete, and any order will do
            continue
        for word in range(words):
            bits = joined[i, word]
            while bits:
                j = word * 64 + trailing_zeros(bits)
                bits &= bits - 1
                joined[j, i >> 6] ^= 1 << (i & 63)
                total = 0
                for w in range(words):
                    joined[j, w] |= joined[i, w]
                    total += count_bits(joined[j, w])
                degree[j] = total
