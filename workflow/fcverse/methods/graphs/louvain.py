"""Modularity, and its maximisation by the Louvain method (Blondel et al. 2008).

With negative weights this is the asymmetric signed Q of Rubinov and Sporns (2011),

    Q = sum over i, j in one community of (w+ - gamma s+ s+' / v+) / v+  -  (w- - gamma s- s-' / v-) / (v+ + v-),

where s is a node's strength and v the sum of strengths. Without any it is Newman's Q. Either way a pair adds
`link_ij - gamma (plus_i plus_j - minus_i minus_j)`, and merging nodes only sums their `link`, `plus` and `minus`.
"""

from dataclasses import dataclass

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.core.seeds import generator
from fcverse.methods.graphs.adjacency import Adjacency, Nodes, edges_of

LEAST_GAIN = 1e-13
"""A move must raise Q by more than rounding can, so that the search ends."""


@dataclass(frozen=True)
class Partition:
    """Each node's community, numbered from 0 in order of appearance, and the modularity."""

    labels: Ints
    q: float

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


class Modularity:
    """The modularity of one graph's partitions. Q is NaN if the graph has no positive weight."""

    def __init__(self, weights: Adjacency) -> None:
        (starts,), links = weights.starts, weights.values.copy()
        plus, minus = np.zeros((2, len(starts) - 1))
        self._defined = _scale(starts, links, plus, minus)
        self._graph = starts, weights.neighbours, links, plus, minus

    def of(self, labels: Ints, gamma: float = 1.0) -> float:
        """Q of the partition that gives each node a label from 0 up."""
        return _quality(*self._graph, float(gamma), np.array(labels, np.int64)) if self._defined else np.nan

    def louvain(self, gamma: float = 1.0, seed: int = 0) -> Partition:
        """One run. The seed sets the order in which nodes are visited, alike for all graphs of a size."""
        n = len(self._graph[-1])
        labels = _louvain(*self._graph, float(gamma), _order(seed, n)) if self._defined else np.arange(n)
        return Partition(labels, self.of(labels, gamma))


def louvain_modularities(weights: Adjacency) -> Floats:
    """For each graph, the Q that `Modularity.louvain` finds by default."""
    return _each_graph(
        weights.starts, weights.neighbours, weights.values.copy(), _order(0, weights.starts.shape[1] - 1)
    )


def _order(seed: int, n: int) -> Ints:
    return generator("louvain", seed).permutation(n)


@kernel()
def _each_graph(starts: Ints, neighbours: Nodes, links: Floats, order: Ints) -> Floats:
    found = np.empty(len(starts))
    for g in range(len(starts)):
        plus, minus, found[g] = np.zeros(len(order)), np.zeros(len(order)), np.nan
        if _scale(starts[g], links, plus, minus):
            labels = _louvain(starts[g], neighbours, links, plus, minus, 1.0, order)
            found[g] = _quality(starts[g], neighbours, links, plus, minus, 1.0, labels)
    return found


@kernel()
def _louvain(
    starts: Ints, neighbours: Nodes, links: Floats, plus: Floats, minus: Floats, gamma: float, order: Ints
) -> Ints:
    """Move nodes and merge the communities into nodes, until no node moves."""
    labels, order = np.arange(len(plus)), order.copy()
    while True:
        merged, count = _move_nodes(starts, neighbours, links, plus, minus, gamma, order[: len(plus)])
        if count == len(plus):
            return labels
        for i in range(len(labels)):
            labels[i] = merged[labels[i]]
        kept = 0
        for node in order[: len(plus)]:
            order[kept] = node
            kept += node < count
        starts, neighbours, links = _merge(starts, neighbours, links, merged, count)
        plus, minus = _sums_by(merged, plus, count), _sums_by(merged, minus, count)


@kernel()
def _sums_by(labels: Ints, values: Floats, count: int) -> Floats:
    sums = np.zeros(count)
    for i in range(len(labels)):
        sums[labels[i]] += values[i]
    return sums


@kernel()
def _scale(starts: Ints, links: Floats, plus: Floats, minus: Floats) -> bool:
    """Turn weights into `link` and fill in `plus` and `minus`, if there is a positive weight."""
    positive = negative = 0.0
    for i in range(len(plus)):
        up = down = 0.0
        for weight in links[starts[i] : starts[i + 1]]:
            up += max(weight, 0.0)
            down += max(-weight, 0.0)
        plus[i], minus[i] = up, down
        positive += up
        negative += down
    if positive == 0:
        return False
    for e in range(starts[0], starts[-1]):
        links[e] /= positive if links[e] > 0 else positive + negative
    for i in range(len(plus)):
        plus[i] /= positive
        if negative > 0:
            minus[i] /= np.sqrt(negative) * np.sqrt(positive + negative)
    return True


@kernel()
def _quality(
    starts: Ints, neighbours: Nodes, links: Floats, plus: Floats, minus: Floats, gamma: float, labels: Ints
) -> float:
    total, count = 0.0, 0
    for i in range(len(labels)):
        count = max(count, labels[i] + 1)
        for e in edges_of(starts, i):
            total += links[e] * (labels[neighbours[e]] == labels[i])
    plus, minus = _sums_by(labels, plus, count), _sums_by(labels, minus, count)
    for community in range(count):
        total -= gamma * (plus[community] ** 2 - minus[community] ** 2)
    return total


@kernel()
def _move_nodes(
    starts: Ints, neighbours: Nodes, links: Floats, plus: Floats, minus: Floats, gamma: float, order: Ints
) -> tuple[Ints, int]:
    """From singletons, move each node to the neighbouring or empty community that gains most, until none moves.

    Gives the labels and their count.
    """
    n = len(order)
    labels, size = np.empty(n, np.int64), np.empty(n, np.int64)
    all_plus, all_minus, pull = np.empty(n), np.empty(n), np.zeros(n)
    near, listed = np.empty(n + 1, np.int64), np.zeros(n, np.int64)
    for i in range(n):
        labels[i], size[i], all_plus[i], all_minus[i] = i, 1, plus[i], minus[i]
    visit = last_move = 0
    while visit - last_move < n:
        i = order[visit % n]
        visit += 1
        count = 0
        for e in edges_of(starts, i):
            c = np.uint64(labels[neighbours[e]])
            if listed[c] != visit:
                listed[c], near[count] = visit, c
                count += 1
            pull[c] += links[e]
        own = best = labels[i]
        most = pull[own] - gamma * (plus[i] * (all_plus[own] - plus[i]) - minus[i] * (all_minus[own] - minus[i]))
        for other in near[:count]:
            gain = pull[other] - gamma * (plus[i] * all_plus[other] - minus[i] * all_minus[other])
            if gain > most + LEAST_GAIN and other != own:
                best, most = other, gain
            pull[other] = 0.0
        if most < -LEAST_GAIN and size[own] > 1:
            best = 0
            while size[best]:
                best += 1
        if best != own:
            labels[i], last_move = best, visit
            for community, sign in ((own, -1), (best, 1)):
                size[community] += sign
                all_plus[community] += sign * plus[i]
                all_minus[community] += sign * minus[i]
    number, count = np.zeros(n, np.int64), 0
    for i in range(n):
        if number[labels[i]] == 0:
            count += 1
            number[labels[i]] = count
        labels[i] = number[labels[i]] - 1
    return labels, count


@kernel()
def _merge(starts: Ints, neighbours: Nodes, links: Floats, labels: Ints, n: int) -> tuple[Ints, Nodes, Floats]:
    """The graph of the n communities. Links inside one move with it, and are left out."""
    room = min(starts[-1] - starts[0], n * n)
    new_starts, new_neighbours, new_links = np.zeros(n + 1, np.int64), np.empty(room, np.uint32), np.zeros(room)
    after, first, following = np.zeros(n, np.int64), np.zeros(n, np.int64), np.empty(len(labels), np.int64)
    for i in range(len(labels) - 1, -1, -1):  # each community's members as a linked list, counted from 1
        following[i], first[labels[i]] = first[labels[i]], i + 1
    count = 0
    for own in range(n):
        member = first[own]
        while member:
            for e in edges_of(starts, member - 1):
                other = labels[neighbours[e]]
                if other != own:
                    if after[other] <= new_starts[own]:
                        new_neighbours[count] = other
                        count += 1
                        after[other] = count
                    new_links[after[other] - 1] += links[e]
            member = following[member - 1]
        new_starts[own + 1] = count
    return new_starts, new_neighbours, new_links
