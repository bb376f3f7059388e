"""Shortest paths of a graph that grows an edge at a time.

A new edge uv shortens the path from x to y only if x, on u's side, now reaches v sooner through it, and y, on v's
side, now reaches u sooner through it. So one pass over two rows finds both sides, and only their pairs are updated.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from fcverse.core.arrays import Floats, Ints
from fcverse.core.errors import Infeasible
from fcverse.core.kernels import kernel
from fcverse.core.lanes import below, load
from fcverse.methods.graphs.adjacency import Nodes

Hops = NDArray[np.int16]

UNREACHED = 2**15 - 2
ONE = math.lcm(*range(1, 29))
"""Binary efficiency is counted in whole parts of this, so that ties are exact on paths of up to 28 edges."""
MOST_NODES = 15_000
"""Up to here, the sum of those parts over all pairs fits 64 bits."""
WORD, RUN = 64, 8
"""Nodes whose hops, and nodes whose distances, are compared at once."""


def no_hops(n: int) -> tuple[Hops, Ints]:
    """The binary distances of a graph with no edge, in rows of whole words, and ONE / d for every distance d."""
    if n > MOST_NODES:
        raise Infeasible(f"The search over edge counts takes at most {MOST_NODES:,} parcels, not {n:,}.")
    hops = np.full((n, -(-n // WORD) * WORD), UNREACHED, np.int16)
    np.fill_diagonal(hops, 0)
    inverse = np.zeros(UNREACHED + 1, np.int64)
    inverse[1:n] = ONE // np.arange(1, n)
    return hops, inverse


@kernel(_nrt=False)
def _listed(sides: Nodes, side: int, count: int, first: int, bits: int) -> int:
    """Add to one side's list the nodes `first` + each set bit. Gives its new length."""
    while bits:
        sides[side, np.uint64(count)] = first + trailing_zeros(bits)
        count, bits = count + 1, bits & (bits - 1)
    return count


@kernel(_nrt=False)
def add_hop(hops: Hops, inverse: Ints, u: int, v: int, sides: Nodes) -> int:
    """Add an edge of length 1. Returns the rise in the sum over pairs of ONE / d. `sides` is 2 x N of scratch space."""
    width, near_u, near_v, gain = hops.shape[1], 0, 0, 0
    for first in range(0, width, WORD):
        to_u, to_v = load(hops, u * width + first, WORD), load(hops, v * width + first, WORD)
        near_u = _listed(sides, 0, near_u, first, below(to_u + 1, to_v))
        near_v = _listed(sides, 1, near_v, first, below(to_v + 1, to_u))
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
def add_edges(table: Floats, lower: Ints, higher: Ints, lengths: Floats) -> float:
    """Add edges between these places in a `shortest_paths` table. Returns the rise in the sum over pairs of 1 / d."""
    width, gain = table.shape[1], 0.0
    sides, onward = np.empty((2, width), np.uint32), np.empty(width)
    for edge in range(len(lengths)):
        u, v, length, near_u, near_v = lower[edge], higher[edge], lengths[edge], 0, 0
        if table[u, v] <= length:
            continue
        for first in range(0, width, WORD):
            on_u = on_v = 0
            for bit in range(0, min(WORD, width - first), RUN):
                to_u, to_v = load(table, u * width + first + bit, RUN), load(table, v * width + first + bit, RUN)
                on_u, on_v = on_u | below(to_u + length, to_v) << bit, on_v | below(to_v + length, to_u) << bit
            near_u, near_v = _listed(sides, 0, near_u, first, on_u), _listed(sides, 1, near_v, first, on_v)
        # The smaller side gives the rows, so that fewer are fetched.
        rows, columns = (0, 1) if near_u < near_v else (1, 0)
        u, v = (u, v) if near_u < near_v else (v, u)
        for j in range(max(near_u, near_v)):
            onward[j] = table[v, sides[columns, j]]
        for i in range(min(near_u, near_v)):
            x = sides[rows, i]
            across = table[u, x] + length
            for j in range(max(near_u, near_v)):
                y, through = sides[columns, j], across + onward[j]
                if through < table[x, y]:
                    gain += (table[x, y] - through) / (table[x, y] * through) if table[x, y] < np.inf else 1 / through
                    table[x, y] = table[y, x] = through
    return gain
