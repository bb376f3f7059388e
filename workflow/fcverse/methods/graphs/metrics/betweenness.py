"""Betweenness by Brandes's (2001) algorithm: count shortest paths outwards, then share out credit inwards.

The edges on a source's shortest paths are those whose length is the difference of their ends' distances. Listed by
distance from the source, all such edges into a node come before those out of it. The kernels write every edge to
that list and advance only past the right ones, which spares the processor a branch that it cannot predict.
"""

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.graphs.metrics.graph import Graph

TIE = 1e-12
"""Paths whose lengths differ by less than this share are equally short, as 0.1 + 0.2 and 0.3 must be."""


def betweenness(graph: Graph) -> Floats:
    """Per node, the sum over unordered pairs of other nodes of the share of their shortest paths through it.

    All NaN if an edge is so short beside a path that it cannot be told from a tie.
    """
    starts, neighbours, lengths = graph.lengths
    tails, heads = np.empty((2, len(neighbours) + 1), np.uint32)
    if lengths.min() == lengths.max():
        return _by_hops(starts, neighbours, tails, heads)
    if lengths.min() < 10 * TIE * graph.paths.longest.max():
        return np.full(graph.n_nodes, np.nan)
    return _by_distance(starts, neighbours, lengths, graph.distances, graph.distances.argsort(axis=1), tails, heads)


@kernel()
def _by_distance(
    starts: Ints, neighbours: Ints, lengths: Floats, distances: Floats, orders: Ints, tails: NDArray, heads: NDArray
) -> Floats:
    total = np.zeros(len(starts) - 1)
    for source in range(len(total)):
        distance, count = distances[source], np.uint64(0)
        for u in orders[source]:
            reach = distance[u]
            if reach == np.inf:
                break
            for e in range(np.uint64(starts[u]), np.uint64(starts[u + 1])):
                w = np.uint64(neighbours[e])
                tails[count], heads[count] = u, w
                count += np.uint64((reach + lengths[e]) * (1 - TIE) <= distance[w])
        _add_credit(total, source, tails[:count], heads[:count])
    return total


@kernel()
def _by_hops(starts: Ints, neighbours: Ints, tails: NDArray, heads: NDArray) -> Floats:
    """With equal lengths, a breadth-first search gives the distances and their order as it goes."""
    n = len(starts) - 1
    total, hops, queue = np.zeros(n), np.empty(n, np.int64), np.empty(n + 1, np.uint32)
    for source in range(n):
        for v in range(n):
            hops[v] = n + 1
        hops[source], queue[0] = 0, source
        done, found, count = np.uint64(0), np.uint64(1), np.uint64(0)
        while done < found:
            u = queue[done]
            done += np.uint64(1)
            onward = hops[u] + 1
            for e in range(np.uint64(starts[u]), np.uint64(starts[u + 1])):
                w = np.uint64(neighbours[e])
                before = hops[w]
                tails[count], heads[count], queue[found], hops[w] = u, w, w, min(before, onward)
                count += np.uint64(before >= onward)
                found += np.uint64(before > onward)
        _add_credit(total, source, tails[:count], heads[:count])
    return total


@kernel()
def _add_credit(total: Floats, source: int, tails: NDArray, heads: NDArray) -> None:
    paths, credit = np.zeros(len(total)), np.zeros(len(total))
    paths[source] = 1.0
    for f in range(len(tails)):
        paths[heads[f]] += paths[tails[f]]
    for f in range(len(tails) - 1, -1, -1):
        credit[tails[f]] += credit[heads[f]] + 1 / paths[heads[f]]
    credit[source] = 0.0
    for v in range(len(total)):
        total[v] += paths[v] * credit[v] / 2
