"""Sums over the pairs of each node's neighbours. All take the cube roots of the weights."""

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.graphs.adjacency import Adjacency
from fcverse.methods.graphs.distances import BLOCK, close_paths, row_width, workspace


@kernel()
def triangles(starts: Ints, neighbours: Ints, roots: Floats) -> Floats:
    """Per node i, the sum over ordered j, h of (w_ij w_ih w_jh)^(1/3). Each triangle is met once, as h < j < i."""
    n = len(starts) - 1
    total, to_i, closing = np.zeros(n), np.zeros(n), np.zeros(n)
    ends = _ends_of_earlier(starts, neighbours)
    for i in range(n):
        for e in range(starts[i], ends[i]):
            j = neighbours[e]
            to_i[j], closing[j], shared = roots[e], 0.0, 0.0
            for f in range(np.uint64(starts[j]), np.uint64(ends[j])):
                h = np.uint64(neighbours[f])
                shared += roots[f] * to_i[h]
                closing[h] += roots[f] * roots[e]
            total[i] += 2 * roots[e] * shared
            total[j] += 2 * roots[e] * shared
        for h in neighbours[starts[i] : ends[i]]:
            total[h] += 2 * to_i[h] * closing[h]
            to_i[h] = 0.0
    return total


def detours(roots: Adjacency) -> Floats:
    """Per node i, the sum over ordered j, h of (w_ij w_ih)^(1/3) / d_jh, with d among i's neighbours alone."""
    largest = int(np.diff(roots.starts).max())
    return _detours(*roots, 1 / roots.values, workspace(largest))


@kernel()
def _detours(starts: Ints, neighbours: Ints, roots: Floats, lengths: Floats, cells: Floats) -> Floats:
    n = len(starts) - 1
    total, column = np.zeros(n), np.zeros(n, np.int64)
    rows, steps = np.empty(n + BLOCK, np.int64), np.empty((n + BLOCK, BLOCK))
    ends = _ends_of_earlier(starts, neighbours)
    for i in range(n):
        first, k = starts[i], starts[i + 1] - starts[i]
        if k < 2:
            continue
        width = row_width(k)
        for at in range((k + BLOCK) * width):
            cells[at] = np.inf
        # Columns count back from the end of a row, so that all other nodes fall on its last cell, which is padding.
        for a in range(k):
            j, last = neighbours[first + a], (a + 1) * width - 1
            column[j] = width - 1 - a
            for f in range(np.uint64(starts[j]), np.uint64(ends[j])):
                cells[np.uint64(last - column[np.uint64(neighbours[f])])] = lengths[f]
        close_paths(cells, k, rows, steps)
        for a in range(k):
            column[neighbours[first + a]] = 0
            total[i] += 2 * roots[first + a] * _sum_of_ratios(roots[first : first + a], cells[a * width :])
    return total


@kernel(fastmath={"reassoc"})
def _sum_of_ratios(above: Floats, below: Floats) -> float:
    total = 0.0
    for b in range(len(above)):
        total += above[b] / below[b]
    return total


@kernel()
def _ends_of_earlier(starts: Ints, neighbours: Ints) -> Ints:
    """Where each node's list passes from earlier nodes to later ones."""
    ends = np.empty(len(starts) - 1, np.int64)
    for i in range(len(ends)):
        e = starts[i]
        while e < starts[i + 1] and neighbours[e] < i:
            e += 1
        ends[i] = e
    return ends
