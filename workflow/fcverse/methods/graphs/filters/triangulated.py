"""The triangulated maximally filtered graph of Massara, Di Matteo and Aste 2017."""

from collections.abc import Iterator

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.core.lanes import below, load, repeat
from fcverse.core.triangle import square
from fcverse.methods.graphs.filters.pairs import count_edges, mask_of, pair_numbers

Shorts = NDArray[np.int16]

STEPS = 10_000
"""Weights are rounded down to this many steps for a first look, so that a sum of three fits 16 bits."""
RUN = 64
"""Coarse sums that are compared at once."""


def tmfg(weights: Floats, n: int) -> Bools:
    """A planar graph of 3n - 6 edges, less those of weight 0. Up to 4 nodes, that is every edge."""
    return mask_of(next(successive_tmfgs(weights, n), np.empty(0, np.int64)), n)


def successive_tmfgs(weights: Floats, n: int) -> Iterator[Ints]:
    """The pairs of the TMFG, then of the TMFG with those set to 0, until no edge is left."""
    left = count_edges(weights)
    if not left:
        return
    if n <= 4:
        yield np.flatnonzero(weights)
        return
    matrix = square(weights, n)
    coarse = np.pad(square((weights / weights.max() * STEPS).astype(np.int16), n), [(0, 0), (0, -n % RUN)])
    while left:
        strong = _sums_above(matrix, _sums_above(matrix, 0.0).sum() / n**2)
        ends = _grow(matrix, coarse, np.sort(np.argsort(-strong, kind="stable")[:4]))
        lower, higher = np.minimum(*ends), np.maximum(*ends)
        pairs = pair_numbers(lower, higher, n)[matrix[lower, higher] > 0]
        yield pairs
        left -= len(pairs)
        matrix[lower, higher] = matrix[higher, lower] = coarse[lower, higher] = coarse[higher, lower] = 0


@kernel(fastmath={"reassoc"})
def _sums_above(matrix: Floats, least: float) -> Floats:
    sums = np.empty(len(matrix))
    for node in range(len(matrix)):
        total = 0.0
        for other in range(len(matrix)):
            total += matrix[node, other] if matrix[node, other] > least else 0.0
        sums[node] = total
    return sums


@kernel()
def _grow(matrix: Floats, coarse: Shorts, first: Ints) -> Ints:
    """From the four first nodes, repeatedly join the outside node and the face with the largest sum of weights.

    Each face remembers its best outside node. Once that node is taken, its gain still bounds the face's, so the
    face is searched again only when it comes to the top of a tournament. Ties go to the lowest node, then to the
    face with the lowest corners: a claim holds the node and the corners as digits in base n.
    """
    n = len(matrix)
    slots = 2 * n - 4
    ends, corners = np.empty((2, 3 * n - 6), np.int64), np.empty((slots, 3), np.int64)
    gain, claim, winner = np.full(slots, -1.0), np.zeros(slots, np.int64), np.empty(2 * slots, np.int64)
    taken, sums = np.zeros(coarse.shape[1], np.int16), np.empty(coarse.shape[1], np.int16)
    taken[n:] = -1
    for place in range(2 * slots - 1, 0, -1):
        winner[place] = place - slots if place >= slots else winner[2 * place]
    edges = 0
    for i in range(4):
        taken[first[i]] = -1
        for j in range(3):
            corners[i, j] = first[j + (j >= i)]
        for j in range(i):
            ends[0, edges], ends[1, edges] = first[j], first[i]
            edges += 1
    faces, searched = 4, 0
    while faces < slots:
        face = searched if searched < faces else winner[1]
        a, b, c = corners[face, 0], corners[face, 1], corners[face, 2]
        node = claim[face] // n**3
        if face == searched:
            searched += 1
        elif not taken[node]:
            taken[node] = -1
            for slot, low, high, joined in ((face, a, b, c), (faces, a, c, b), (faces + 1, b, c, a)):
                corners[slot, 0], corners[slot, 2] = min(low, node), max(high, node)
                corners[slot, 1] = max(low, min(high, node))
                ends[0, edges], ends[1, edges] = joined, node
                edges += 1
            faces += 2
            a, b, c = corners[face, 0], corners[face, 1], corners[face, 2]
        node, gain[face] = _best_node(matrix, coarse, taken, sums, a, b, c)
        claim[face] = ((node * n + a) * n + b) * n + c
        place, leader = slots + face, face
        while place > 1:
            rival = winner[place ^ 1]
            if (gain[rival] > gain[leader]) | ((gain[rival] == gain[leader]) & (claim[rival] < claim[leader])):
                leader = rival
            place >>= 1
            winner[place] = leader
    return ends


@kernel(_nrt=False)
def _best_node(
    matrix: Floats, coarse: Shorts, taken: Shorts, sums: Shorts, a: int, b: int, c: int
) -> tuple[int, float]:
    """The outside node with the largest sum of weights to a, b and c, and that sum.

    Rounding costs a sum under 3 steps, so only nodes within 3 steps of the top need their exact sum.
    All bits of a taken node's coarse sum are set, which makes it negative.
    """
    width, top = coarse.shape[1], np.int16(0)
    to_a, to_b, to_c = coarse[a], coarse[b], coarse[c]
    for node in range(width):
        sums[node] = (to_a[node] + to_b[node] + to_c[node]) | taken[node]
        top = max(top, sums[node])
    near = repeat(np.int16(max(int(top) - 4, -1)), RUN)
    best_node, best = 0, -1.0
    for first in range(0, width, RUN):
        bits = below(near, load(sums, first, RUN))
        while bits:
            node, bits = first + trailing_zeros(bits), bits & (bits - 1)
            if matrix[a, node] + matrix[b, node] + matrix[c, node] > best:
                best_node, best = node, matrix[a, node] + matrix[b, node] + matrix[c, node]
    return best_node, best
