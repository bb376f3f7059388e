"""Shortest paths of a graph that grows an edge at a time.

A new edge uv shortens the path from x to y only if x, on u's side, now reaches v sooner through it, and y, on v's
side, now reaches u sooner through it. So one pass over two rows finds both sides, and only their pairs are updated.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Floats, Ints
from fcverse.core.errors import Infeasible
from fcverse.core.kernels import kernel

Hops = NDArray[np.int16]
Room = tuple[NDArray[np.uint8], NDArray[np.uint64], NDArray[np.uint32]]

UNREACHED = 2**15 - 2
ONE = math.lcm(*range(1, 29))
"""Binary efficiency is counted in whole parts of this, so that ties are exact on paths of up to 28 edges."""
MOST_NODES = 15_000
"""Up to here, the sum of those parts over all pairs fits 64 bits."""


def working_room(n: int) -> Room:
    """A flag per node, the same flags eight to a word, and a list of nodes for each side."""
    words = np.zeros(n // 8 + 1, np.uint64)
    return words.view(np.uint8), words, np.zeros((2, n + 8), np.uint32)


def no_hops(n: int) -> tuple[Hops, Ints]:
    """The binary distances of a graph with no edge, and ONE / d for every distance d."""
    if n > MOST_NODES:
        raise Infeasible(f"The search over edge counts takes at most {MOST_NODES:,} parcels, not {n:,}.")
    hops = np.full((n, n), UNREACHED, np.int16)
    np.fill_diagonal(hops, 0)
    inverse = np.zeros(UNREACHED + 1, np.int64)
    inverse[1:n] = ONE // np.arange(1, n)
    return hops, inverse


@kernel(inline="always")
def _list_sides(room: Room) -> tuple[int, int]:
    """List the nodes flagged 1 and those flagged 2, and count them."""
    flags, words, sides = room
    near_u = near_v = 0
    for word in range(len(words)):
        if words[word]:
            for node in range(np.uint64(8 * word), np.uint64(8 * word + 8)):
                sides[0, np.uint64(near_u)] = sides[1, np.uint64(near_v)] = node
                near_u += flags[node] & 1
                near_v += flags[node] >> 1
    return near_u, near_v


@kernel()
def add_hop(hops: Hops, inverse: Ints, u: int, v: int, room: Room) -> int:
    """Add an edge of length 1. Returns the rise in the sum over pairs of ONE / d."""
    flags, _, sides = room
    for node in range(len(hops)):
        lead = np.int16(hops[v, node] - hops[u, node])
        flags[node] = (lead > 1) + 2 * (lead < -1)
    near_u, near_v = _list_sides(room)
    gain = 0
    for i in range(near_u):
        x = sides[0, i]
        across = hops[u, x] + 1
        for j in range(near_v):
            y = sides[1, j]
            through = across + hops[v, y]
            if through < hops[x, y]:
                gain += inverse[through] - inverse[hops[x, y]]
                hops[x, y] = hops[y, x] = through
    return gain


@kernel()
def add_edges(distances: Floats, lower: Ints, higher: Ints, lengths: Floats, room: Room) -> float:
    """Add edges with these ends and lengths. Returns the rise in the sum over pairs of 1 / d."""
    flags, _, sides = room
    gain = 0.0
    for edge in range(len(lengths)):
        u, v, length = lower[edge], higher[edge], lengths[edge]
        if distances[u, v] <= length:
            continue
        for node in range(len(distances)):
            to_u, to_v = distances[u, node], distances[v, node]
            flags[node] = (to_u + length < to_v) + 2 * (to_v + length < to_u)
        near_u, near_v = _list_sides(room)
        for i in range(near_u):
            x = sides[0, i]
            across = distances[u, x] + length
            for j in range(near_v):
                y = sides[1, j]
                through = across + distances[v, y]
                if through < distances[x, y]:
                    gain += 1 / through - 1 / distances[x, y]
                    distances[x, y] = distances[y, x] = through
    return gain
