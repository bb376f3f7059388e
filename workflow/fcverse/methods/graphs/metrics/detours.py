"""The weighted sums of local efficiency: per node i, that over ordered j, h of (w_ij w_ih)^(1/3) / d_jh.

d runs among i's neighbours alone, on lengths w^(-1/3). Solving each neighbourhood whole takes k^3 / 2 steps. But cube
roots leave all lengths much alike, so in a dense graph nearly every such path has one edge or two, and that can be
proved pair by pair in about k^2 steps for each node:

- A path of two edges or more is at least as long as the shortest edge at j plus that at h. An edge jh that is no longer
  is the distance in every neighbourhood, and its terms are those of the triangles.
- Any other pair is a neighbour pair of just the nodes that it has in common. Take those in turn as a path's middle,
  the shortest first. Each gives d for the nodes i that it is joined to and that have none yet.
- That holds while no path of three edges could be shorter. The few nodes that are left get a search of their own.
"""

from collections.abc import Callable

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.core.lanes import count_bits
from fcverse.methods.graphs.adjacency import Adjacency, Nodes, edges_of
from fcverse.methods.graphs.distances import BLOCK, close_paths, row_width, workspace
from fcverse.methods.graphs.metrics.neighbourhoods import bit_rows, ends_of_earlier

DENSE = 3_000
"""The mean over nodes of k^3 / N above which a graph goes pair by pair."""
SMALL, STEPS_A_VISIT = 80, 4_000
"""Even then, a neighbourhood is solved whole if it is small, or once its searches have cost about as much."""
ROWS = 16
"""Rows of lengths that stay in the cache while the others pass by."""
NO_KEY = np.iinfo(np.int64).max


def detours(roots: Adjacency, triangles: Callable[[], Floats]) -> Floats:
    """`roots` are the cube roots of the weights, and `triangles` gives their sums over triangles."""
    starts, neighbours, values = roots
    degrees, lengths = np.diff(starts), 1 / values
    totals, whole = np.zeros(degrees.shape), np.ones(degrees.shape, np.bool_)
    cubes = degrees.astype(np.float64) ** 3
    for g in np.flatnonzero(cubes.mean(axis=1) > DENSE * degrees.shape[1]):
        visits = ((cubes[g] - SMALL**3) // STEPS_A_VISIT).astype(np.int64)
        totals[g] = triangles()[g] + 2 * _by_pairs(starts[g], neighbours, lengths, visits)
        whole[g] = visits < 0
    (cells,) = workspace(1, int(degrees.max()))
    _solve_whole(*roots, lengths, cells, whole, totals)
    return totals


@kernel()
def _by_pairs(starts: Ints, neighbours: Nodes, lengths: Floats, visits: Ints) -> Floats:
    """Half of the sums, less the triangles. A node's is void if its searches use up its `visits`."""
    n = len(starts) - 1
    rows, table, totals = bit_rows(starts, neighbours), np.empty((n, n)), np.zeros(n)
    one, two = _shortest_starts(starts, neighbours, lengths, table)
    common, left, legs, terms = np.empty(n, np.uint32), np.empty(n, np.uint32), np.empty(n), np.empty(n)
    keys, reached, queue = np.empty(n, np.int64), np.empty(n), np.empty(n, np.uint32)
    reached[:], leg_bits, low_bits = np.inf, legs.view(np.int64), (1 << int(np.log2(n) + 1)) - 1
    for first in range(0, n, ROWS):
        for h in range(np.uint64(first + 1), np.uint64(n)):
            for j in range(np.uint64(first), np.uint64(min(first + ROWS, int(np.int64(h))))):
                direct = table[j, h]
                if direct <= one[j] + one[h]:
                    continue
                count = np.uint64(0)
                for word in range((n + 63) >> 6):
                    bits = rows[j, word] & rows[h, word]
                    while bits:
                        common[count], bits = 64 * word + trailing_zeros(bits), bits & (bits - 1)
                        count += np.uint64(1)
                waiting = np.uint64(0)
                for t in range(count):
                    to_j, to_h = table[j, common[t]], table[h, common[t]]
                    legs[t], terms[common[t]], left[waiting] = to_j + to_h, 1 / (to_j * to_h), common[t]
                    waiting += np.uint64(visits[common[t]] >= 0)
                for t in range(count):  # positive floats sort as their bits do, and the last bits carry the place
                    keys[t] = leg_bits[t] & ~low_bits | np.int64(t)
                proved = max(two[j] + one[h], one[j] + two[h])
                while waiting:
                    least = NO_KEY
                    for t in range(count):
                        least = min(least, keys[t])
                    best = np.uint64(least & low_bits)
                    if least == NO_KEY or legs[best] > min(proved, direct):
                        break
                    keys[best], middle, gain, kept = NO_KEY, common[best], 1 / legs[best] - 1 / direct, np.uint64(0)
                    for t in range(waiting):
                        i = left[t]
                        joined = rows[middle, i >> 6] >> (i & 63) & 1
                        totals[i] += terms[i] * gain * joined
                        left[kept] = i
                        kept += np.uint64(1 - joined)
                    waiting = kept
                for t in range(waiting if direct > proved else np.uint64(0)):
                    i = left[t]
                    if visits[i] >= 0:
                        found, spent = _search(rows, table, one, two, i, j, h, direct, reached, queue)
                        totals[i] += terms[i] * (1 / found - 1 / direct)
                        visits[i] -= spent
    return totals


@kernel()
def _shortest_starts(starts: Ints, neighbours: Nodes, lengths: Floats, table: Floats) -> tuple[Floats, Floats]:
    """The shortest path of one edge from each node, and that of two. Fills in the N x N table of lengths."""
    n = len(table)
    one, other, two = np.empty(n), np.empty(n), np.empty(n)
    table[:], one[:], other[:], two[:] = np.inf, np.inf, np.inf, np.inf
    for i in range(n):
        for e in edges_of(starts, i):
            table[i, neighbours[e]] = lengths[e]
            one[i], other[i] = min(one[i], lengths[e]), min(other[i], max(one[i], lengths[e]))
    for i in range(n):
        for e in edges_of(starts, i):
            j = neighbours[e]
            two[i] = min(two[i], lengths[e] + (other[j] if lengths[e] == one[j] else one[j]))
    return one, two


@kernel(_nrt=False)
def _search(
    rows: Ints,
    table: Floats,
    one: Floats,
    two: Floats,
    i: int,
    j: int,
    h: int,
    best: float,
    reached: Floats,
    queue: Nodes,
) -> tuple[float, int]:
    """The distance from j to h among i's neighbours, if under `best`, and the nodes visited.

    This is Dijkstra's search, from the end with fewer ways out. Each node that it reaches tries its edge to the goal at
    once, so it need go on only from nodes where two more edges could help, and only to the goal's neighbours where
    three could not. `reached` is inf before and after.
    """
    words, lead = (len(table) + 63) >> 6, 0
    for word in range(words):
        lead += count_bits(rows[i, word] & rows[j, word]) - count_bits(rows[i, word] & rows[h, word])
    source, goal = (np.uint64(j), np.uint64(h)) if lead < 0 else (np.uint64(h), np.uint64(j))
    queue[0], reached[source], done, size = source, 0.0, 0, 1
    while done < size:
        nearest, least = done, np.inf
        for place in range(done, size):
            if reached[queue[place]] < least:
                nearest, least = place, reached[queue[place]]
        node = queue[nearest]
        queue[nearest], queue[done] = queue[done], node
        if reached[node] + two[goal] >= best:
            break
        done += 1
        within = np.uint64(i) if reached[node] + one[node] + two[goal] < best else goal
        for word in range(words):
            bits = rows[i, word] & rows[node, word] & rows[within, word]
            while bits:
                onward, bits = np.uint64(64 * word + trailing_zeros(bits)), bits & (bits - 1)
                distance = reached[node] + table[node, onward]
                best = min(best, distance + table[goal, onward])
                if distance + two[goal] < best and distance < reached[onward]:
                    if reached[onward] == np.inf:
                        queue[size] = onward
                        size += 1
                    reached[onward] = distance
    for place in range(size):
        reached[queue[place]] = np.inf
    return best, done


@kernel()
def _solve_whole(
    starts: Ints, neighbours: Nodes, roots: Floats, lengths: Floats, cells: Floats, chosen: Bools, totals: Floats
) -> None:
    """The sums of the chosen nodes, from all distances in their neighbourhoods."""
    n = starts.shape[1] - 1
    column, rows, steps = np.zeros(n, np.int64), np.empty(n + BLOCK, np.int64), np.empty((n + BLOCK, BLOCK))
    for g in range(len(starts)):
        own, ends = starts[g], ends_of_earlier(starts[g], neighbours)
        for i in range(n):
            first, k = own[i], own[i + 1] - own[i]
            if k < 2 or not chosen[g, i]:
                continue
            width, total = row_width(k), 0.0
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
                total += roots[first + a] * _sum_of_ratios(roots[first : first + a], cells[a * width :])
            totals[g, i] = 2 * total


@kernel(fastmath={"reassoc"})
def _sum_of_ratios(above: Floats, below: Floats) -> float:
    total = 0.0
    for b in range(len(above)):
        total += above[b] / below[b]
    return total
