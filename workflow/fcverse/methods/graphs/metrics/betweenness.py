"""Betweenness by Brandes's (2001) algorithm: count shortest paths outwards, then share out credit inwards.

With p the number of shortest paths from a source to a node, the node's credit c is the sum of c + 1 / p over the nodes
that follow it on those paths, and it lies on p c of them. Both kernels visit each edge for 16 sources at once.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.core.lanes import below, load, only, repeat, store, summed
from fcverse.methods.graphs.adjacency import Nodes, edges_of
from fcverse.methods.graphs.hops import SOURCES, WORDS, spread
from fcverse.methods.graphs.metrics.batch import GraphBatch

TIE = 1e-12
"""Paths whose lengths differ by less than this share are equally short, as 0.1 + 0.2 and 0.3 must be."""
RUN = 16


def betweenness(graphs: GraphBatch) -> Floats:
    """Per node, the sum over unordered pairs of other nodes of the share of their shortest paths through it.

    All NaN for a graph in which an edge is so short beside a path that it cannot be told from a tie.
    """
    if graphs.binary:
        return _by_hops(graphs.edges.starts, graphs.edges.neighbours)
    clear = 1 / graphs.largest >= 10 * TIE * graphs.paths.longest.max(axis=1)
    return np.where(clear[:, None], _by_distance(*graphs.lengths, *graphs.distances, clear), np.nan)


@kernel()
def _by_distance(
    starts: Ints, neighbours: Nodes, lengths: Floats, tables: Floats, places: Ints, clear: Bools
) -> Floats:
    """An edge is on a source's shortest paths if its length is the difference of its ends' distances."""
    graphs, n = places.shape
    totals, distances = np.zeros((graphs, n)), np.empty((n, RUN))
    firsts, counts = np.zeros((RUN, n + 1), np.uint32), np.empty(RUN, np.uint32)
    waiting, queue, paths, credit = np.empty(n, np.uint32), np.empty(n + 1, np.uint32), np.empty(n), np.empty(n)
    for g in range(graphs):
        own = starts[g]
        before = np.empty((RUN, (own[n] - own[0]) // 2 + 1), np.uint32)
        for first in range(0, n * clear[g], RUN):
            table, counts[:] = tables[g], 0
            for node in range(n):
                store(distances, node * RUN, load(table, places[g, node] * table.shape[1] + first, RUN))
            for node in range(n):
                reach = load(distances, node * RUN, RUN) * (1 + TIE)
                for e in edges_of(own, node):
                    lanes = below(load(distances, neighbours[e] * RUN, RUN) + lengths[e], reach)
                    while lanes:
                        hit = np.uint64(trailing_zeros(lanes))
                        before[hit, counts[hit]] = neighbours[e]
                        counts[hit] += 1
                        lanes &= lanes - 1
                for lane in range(RUN):
                    firsts[lane, node + 1] = counts[lane]
            for lane in range(min(RUN, n - first)):
                _add_credit(totals[g], firsts[lane], before[lane], waiting, queue, paths, credit)
    return totals


@kernel(_nrt=False)
def _add_credit(
    total: Floats, firsts: Nodes, before: Nodes, waiting: Nodes, queue: Nodes, paths: Floats, credit: Floats
) -> None:
    """For one source, from the nodes just before each node on its shortest paths, `before[firsts[i] : firsts[i + 1]]`.

    A node joins the queue once all that follow it have. Every candidate is written, and the queue grows only past the
    right ones, which spares the processor a branch that it cannot predict. The last four are scratch space.
    """
    n = len(total)
    for node in range(n):
        waiting[node], credit[node] = 0, 0.0
    for f in range(firsts[n]):
        waiting[before[f]] += 1
    done = found = np.uint64(0)
    for node in range(n):
        queue[found] = node
        found += np.uint64((waiting[node] == 0) & (firsts[node + 1] > firsts[node]))
    while done < found:
        for f in edges_of(firsts, queue[done]):
            queue[found] = before[f]
            waiting[before[f]] -= 1
            found += np.uint64(waiting[before[f]] == 0)
        done += np.uint64(1)
    if not found:
        return
    paths[queue[found - np.uint64(1)]] = 1.0  # the source comes last
    for at in range(np.int64(found) - 2, -1, -1):
        count = 0.0
        for f in edges_of(firsts, queue[at]):
            count += paths[before[f]]
        paths[queue[at]] = count
    for at in range(np.int64(found) - 1):
        node = queue[at]
        share = credit[node] + 1 / paths[node]
        total[node] += paths[node] * credit[node] / 2
        for f in edges_of(firsts, node):
            credit[before[f]] += share


@kernel()
def _by_hops(starts: Ints, neighbours: Nodes) -> Floats:
    """A node's neighbours are one hop nearer, as far, or one further. Odd and even distances have their own tables,
    filled a distance at a time. So the sum over all neighbours in the other table holds just the side that is done."""
    n = starts.shape[1] - 1
    totals, layers = np.zeros((len(starts), n)), np.empty((n + 2, n, WORDS), np.int64)
    paths, shares = np.empty((2, n, RUN)), np.empty((2, n, RUN))
    visits, ends = np.empty((n * RUN + 1, 2), np.uint32), np.zeros(n + 1, np.int64)
    for g in range(len(starts)):
        own, depth = starts[g], 0
        for first in range(0, n, RUN):
            if first % SOURCES == 0:
                depth = spread(own, neighbours, first, layers)
            word, shift, listed = np.uint64(first % SOURCES >> 6), first & 63, np.uint64(0)
            paths[:], shares[:] = 0.0, 0.0
            for distance in range(1, depth):
                layer, nearer, here = layers[distance], paths[1 - distance % 2], paths[distance % 2]
                for node in range(n):  # list the nodes at this distance from some of the sources, and from which
                    lanes = layer[node, word] >> shift & (1 << RUN) - 1
                    visits[listed, 0], visits[listed, 1] = node, lanes
                    listed += np.uint64(lanes != 0)
                ends[distance] = listed
                for visit in edges_of(ends, distance - 1):
                    at, count = visits[visit, 0] * RUN, repeat(1.0 if distance == 1 else 0.0, RUN)
                    if distance > 1:
                        for e in edges_of(own, visits[visit, 0]):
                            count += load(nearer, neighbours[e] * RUN, RUN)
                    store(here, at, load(here, at, RUN) + only(count, visits[visit, 1]))
            for distance in range(depth - 1, 0, -1):
                further, here, counts = shares[1 - distance % 2], shares[distance % 2], paths[distance % 2]
                for visit in edges_of(ends, distance - 1):
                    at, credit = visits[visit, 0] * RUN, repeat(0.0, RUN)
                    if distance < depth - 1:
                        for e in edges_of(own, visits[visit, 0]):
                            credit += load(further, neighbours[e] * RUN, RUN)
                    count, lanes = load(counts, at, RUN), visits[visit, 1]
                    totals[g, visits[visit, 0]] += summed(only(count * credit, lanes)) / 2
                    store(here, at, load(here, at, RUN) + only(credit + repeat(1.0, RUN) / count, lanes))
    return totals
