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
from fcverse.methods.graphs.adjacency import Adjacency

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
        self._links = weights._replace(values=weights.values.copy())
        self._plus, self._minus = np.zeros((2, len(weights.starts) - 1))
        self._defined = _scale(*self._links, self._plus, self._minus)

    def of(self, labels: Ints, gamma: float = 1.0) -> float:
        """Q of the partition that gives each node a label from 0 up."""
        if not self._defined:
            return np.nan
        plus, minus = np.bincount(labels, self._plus), np.bincount(labels, self._minus)
        return float(_inside(*self._links, labels) - gamma * (plus @ plus - minus @ minus))

    def louvain(self, gamma: float = 1.0, seed: int = 0) -> Partition:
        """One run. The seed sets the order in which nodes are visited, alike for all graphs of a size."""
        links, plus, minus = self._links, self._plus, self._minus
        order = generator("louvain", seed).permutation(len(plus))
        labels = np.arange(len(plus))
        while self._defined:
            merged = _move_nodes(*links, plus, minus, float(gamma), order[order < len(plus)])
            if merged.max() + 1 == len(plus):
                break
            labels = merged[labels]
            links = Adjacency(*_merge(*links, merged, np.argsort(merged, kind="stable")))
            plus, minus = (np.bincount(merged, each).astype(np.float64) for each in (plus, minus))
        return Partition(labels, self.of(labels, gamma))


@kernel()
def _scale(starts: Ints, neighbours: Ints, links: Floats, plus: Floats, minus: Floats) -> bool:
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
    for e in range(len(links)):
        links[e] /= positive if links[e] > 0 else positive + negative
    for i in range(len(plus)):
        plus[i] /= positive
        if negative > 0:
            minus[i] /= np.sqrt(negative) * np.sqrt(positive + negative)
    return True


@kernel()
def _inside(starts: Ints, neighbours: Ints, links: Floats, labels: Ints) -> float:
    total = 0.0
    for i in range(len(labels)):
        for e in range(starts[i], starts[i + 1]):
            total += links[e] * (labels[neighbours[e]] == labels[i])
    return total


@kernel()
def _move_nodes(
    starts: Ints, neighbours: Ints, links: Floats, plus: Floats, minus: Floats, gamma: float, order: Ints
) -> Ints:
    """From singletons, move each node to the neighbouring or empty community that gains most, until none moves."""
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
        for e in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            c = np.uint64(labels[np.uint64(neighbours[e])])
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
    return labels


@kernel()
def _merge(starts: Ints, neighbours: Ints, links: Floats, labels: Ints, members: Ints) -> tuple[Ints, Ints, Floats]:
    """The graph of communities, from nodes sorted by community. Links inside one move with it, and are left out."""
    n = labels[members[-1]] + 1
    room = min(len(links), n * n)
    new_starts, new_neighbours, new_links = np.zeros(n + 1, np.int64), np.empty(room, np.int64), np.zeros(room)
    after = np.zeros(n, np.int64)
    count = 0
    for i in members:
        own = labels[i]
        for e in range(starts[i], starts[i + 1]):
            other = labels[neighbours[e]]
            if other != own:
                if after[other] <= new_starts[own]:
                    new_neighbours[count] = other
                    count += 1
                    after[other] = count
                new_links[after[other] - 1] += links[e]
        new_starts[own + 1] = count
    return new_starts, new_neighbours[:count], new_links[:count]
