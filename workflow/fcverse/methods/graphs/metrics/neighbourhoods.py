"""Sums over the pairs of each node's neighbours. Those on weights take their cube roots."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.core.lanes import any_bit, count_bits, load, store
from fcverse.methods.graphs.adjacency import Adjacency, Nodes, edges_of
from fcverse.methods.graphs.distances import BLOCK, Reals, close_paths, row_width, workspace

WORDS = 8
"""Words of a row of bits that are held in registers at once."""


@kernel()
def triangles(starts: Ints, neighbours: Nodes, roots: Floats) -> Floats:
    """Per node i, the sum over ordered j, h of (w_ij w_ih w_jh)^(1/3). Each triangle is met once, as h < j < i."""
    n = starts.shape[1] - 1
    totals, to_i, closing = np.zeros((len(starts), n)), np.zeros(n), np.zeros(n)
    for g in range(len(starts)):
        own, total, ends = starts[g], totals[g], _ends_of_earlier(starts[g], neighbours)
        for i in range(n):
            for e in range(own[i], ends[i]):
                j, root, shared = neighbours[e], roots[e], 0.0
                to_i[j], closing[j] = root, 0.0
                for f in range(np.uint64(own[j]), np.uint64(ends[j])):
                    shared += roots[f] * to_i[neighbours[f]]
                    closing[neighbours[f]] += roots[f] * root
                total[i] += 2 * root * shared
                total[j] += 2 * root * shared
            for h in neighbours[own[i] : ends[i]]:
                total[h] += 2 * to_i[h] * closing[h]
                to_i[h] = 0.0
    return totals


def detours(roots: Adjacency) -> Floats:
    """Per node i, the sum over ordered j, h of (w_ij w_ih)^(1/3) / d_jh, with d among i's neighbours alone."""
    (cells,) = workspace(1, int(np.diff(roots.starts).max()), np.float64)
    return _detours(*roots, 1 / roots.values, cells)


@kernel()
def _detours(starts: Ints, neighbours: Nodes, roots: Floats, lengths: Reals, cells: Reals) -> Floats:
    n = starts.shape[1] - 1
    totals, column = np.zeros((len(starts), n)), np.zeros(n, np.int64)
    rows, steps = np.empty(n + BLOCK, np.int64), np.empty((n + BLOCK, BLOCK), cells.dtype)
    for g in range(len(starts)):
        own, ends = starts[g], _ends_of_earlier(starts[g], neighbours)
        for i in range(n):
            first, k = own[i], own[i + 1] - own[i]
            if k < 2:
                continue
            width = row_width(k, cells.itemsize)
            for at in range((k + BLOCK) * width):
                cells[at] = np.inf
            # Columns count back from the end of a row, so that all other nodes fall on its last cell, which is padding.
            for a in range(k):
                j, last = neighbours[first + a], (a + 1) * width - 1
                column[j] = width - 1 - a
                for f in range(np.uint64(own[j]), np.uint64(ends[j])):
                    cells[np.uint64(last - column[neighbours[f]])] = lengths[f]
            close_paths(cells, k, rows, steps)
            for a in range(k):
                column[neighbours[first + a]] = 0
                totals[g, i] += 2 * roots[first + a] * _sum_of_ratios(roots[first : first + a], cells[a * width :])
    return totals


@kernel(fastmath={"reassoc"})
def _sum_of_ratios(above: Floats, below: Reals) -> float:
    total = 0.0
    for b in range(len(above)):
        total += above[b] / below[b]
    return total


@kernel()
def _ends_of_earlier(starts: Ints, neighbours: Nodes) -> Ints:
    """Where each node's list passes from earlier nodes to later ones."""
    ends = np.empty(len(starts) - 1, np.int64)
    for i in range(len(ends)):
        e = starts[i]
        while e < starts[i + 1] and neighbours[e] < i:
            e += 1
        ends[i] = e
    return ends


@kernel()
def binary_triangles(starts: Ints, neighbours: Nodes) -> Floats:
    """`triangles` where every weight is 1: each edge adds the number of neighbours that its ends share."""
    n = starts.shape[1] - 1
    totals = np.zeros((len(starts), n))
    for g in range(len(starts)):
        own, rows = starts[g], _bit_rows(starts[g], neighbours)
        for i in range(n):
            for e in edges_of(own, i):
                j, shared = neighbours[e], 0
                if j > i:
                    break
                for word in range((n + 63) >> 6):
                    shared += count_bits(rows[i, word] & rows[j, word])
                totals[g, i] += shared
                totals[g, j] += shared
    return totals


@kernel()
def binary_detours(starts: Ints, neighbours: Nodes) -> Floats:
    """`detours` where every weight is 1, by a breadth-first search from each neighbour j of each node i.

    A hop strikes the rows of the nodes that were last reached from the set of i's neighbours that are still unreached.
    """
    n = starts.shape[1] - 1
    totals, words = np.zeros((len(starts), n)), (n + 63) >> 6
    for g in range(len(starts)):
        own, rows = starts[g], _bit_rows(starts[g], neighbours)
        width = rows.shape[1]
        unreached, left, last = np.zeros(width, np.int64), np.zeros(width, np.int64), np.zeros(width, np.int64)
        for i in range(n):
            for e in edges_of(own, i):
                j, found, remaining, distance = neighbours[e], 0, own[i + 1] - own[i] - 1, 1
                for word in range(words):
                    last[word], unreached[word] = rows[i, word] & rows[j, word], rows[i, word] & ~rows[j, word]
                    found += count_bits(last[word])
                unreached[j >> 6] ^= 1 << (j & 63)
                while found:
                    totals[g, i] += found / distance
                    remaining, distance, found = remaining - found, distance + 1, 0
                    if not remaining:
                        break
                    for part in range(0, width, WORDS):
                        waiting = load(unreached, part, WORDS)
                        for word in range(words):
                            bits = last[word]
                            while bits and any_bit(waiting):
                                waiting = waiting & ~load(
                                    rows, (64 * word + trailing_zeros(bits)) * width + part, WORDS
                                )
                                bits &= bits - 1
                        store(left, part, waiting)
                    for word in range(words):
                        last[word], unreached[word] = unreached[word] ^ left[word], left[word]
                        found += count_bits(last[word])
    return totals


@kernel()
def _bit_rows(starts: Ints, neighbours: Nodes) -> Ints:
    """Each node's neighbours as bits, in a whole number of runs."""
    n = len(starts) - 1
    rows = np.zeros((n, (n + 64 * WORDS - 1) // (64 * WORDS) * WORDS), np.int64)
    for i in range(n):
        for e in edges_of(starts, i):
            rows[neighbours[e], i >> 6] |= 1 << (i & 63)
    return rows
