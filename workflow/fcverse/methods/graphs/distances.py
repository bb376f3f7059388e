"""All shortest paths of an undirected graph, by eliminating nodes.

This is Gaussian elimination with (min, +) for (+, x), on blocks of four nodes.

1. From the last block to the first, find the shortest path from the block to each earlier node that passes only
   through the block and later nodes. Its latest nodes drop out as one shortcut, which is already known.
2. From the first block to the last, any path to an earlier node is such a shortcut, followed by a path between
   two earlier nodes, whose distance is already final.

Every entry is at all times the length of a real walk, so updating a few columns too many does no harm. Absent
shortcuts are skipped: a tree or a planar graph takes about N^2 steps, and a complete graph N^3 / 2.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.graphs.adjacency import Adjacency, adjacency
from fcverse.methods.graphs.lanes import LANES, count_bits, load, relax, store

BLOCK = 4
STREAMS = 32
"""Rows read side by side, few enough for the processor to fetch them ahead."""


def shortest_paths(lengths: Floats) -> Floats:
    """N x N distances, inf where there is no path, from symmetric positive lengths with inf for no edge.

    The diagonal of `lengths` is ignored.
    """
    table, place = shuffled_distances(adjacency(lengths, np.inf))
    return table.take(place, axis=0).take(place, axis=1)


def shuffled_distances(lengths: Adjacency) -> tuple[Floats, Ints]:
    """A padded table with the distance from i to j at `[place[i], place[j]]`, and `place`."""
    n = len(lengths.starts) - 1
    place = _places(lengths.starts, lengths.neighbours)
    width, cells = row_width(n), workspace(n)
    cells.fill(np.inf)
    cells[np.repeat(place * width, np.diff(lengths.starts)) + place[lengths.neighbours]] = lengths.values
    close_paths(cells, n, np.empty(n + BLOCK, np.int64), np.empty((n + BLOCK, BLOCK)))
    return cells[: n * width].reshape(n, width), place


def workspace(n: int) -> Floats:
    """Flat room for the table of up to n nodes, starting on a cache line."""
    room = np.empty((n + BLOCK) * row_width(n) + 8)
    return room[-room.ctypes.data % 64 // 8 :]


@kernel()
def row_width(n: int) -> int:
    """Whole runs, and one cache line more so that rows do not compete for the same place in the cache."""
    return (n + LANES - 1) // LANES * LANES + 8


@kernel()
def close_paths(cells: Floats, n: int, rows: Ints, steps: Floats) -> None:
    """Turn lengths into distances in place.

    `cells` has n + BLOCK rows of `row_width(n)`: lengths below the diagonal, and inf or lengths elsewhere.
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
            a, b = load(cells, at), load(cells, at + width)
            c, d = load(cells, at + 2 * width), load(cells, at + 3 * width)
            for p in range(np.uint64(first), np.uint64(min(first + STREAMS, count))):
                onward = load(cells, rows[p] * width + column)
                a, b = relax(a, steps[p, 0], onward), relax(b, steps[p, 1], onward)
                c, d = relax(c, steps[p, 2], onward), relax(d, steps[p, 3], onward)
            store(cells, at, a)
            store(cells, at + width, b)
            store(cells, at + 2 * width, c)
            store(cells, at + 3 * width, d)


@kernel()
def _places(starts: Ints, neighbours: Ints) -> Ints:
    """An order that makes few shortcuts: the node with the fewest neighbours left goes last, and they are joined."""
    n = len(starts) - 1
    words = (n + 63) // 64
    joined = np.zeros((n, words), np.int64)
    degree, place = np.empty(n, np.int64), np.empty(n, np.int64)
    for i in range(n):
        degree[i] = starts[i + 1] - starts[i] + 1
        joined[i, i >> 6] |= 1 << (i & 63)
        for e in range(starts[i], starts[i + 1]):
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
    return place
