"""Graphs that are measured together, and the work that their metrics share. Each piece is done once, when needed.

A compiled call costs more than a small graph's work, so every kernel takes a whole batch.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import Concatenate, NamedTuple, ParamSpec

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.graphs import hops
from fcverse.methods.graphs.adjacency import Adjacency, edges_of
from fcverse.methods.graphs.distances import Distances, shortest_paths
from fcverse.methods.graphs.metrics import neighbourhoods
from fcverse.methods.graphs.metrics.detours import detours
from fcverse.methods.graphs.metrics.eigenvectors import Leading, leading


class Paths(NamedTuple):
    """Per node, over the other nodes that it can reach: their count, and the sum of d, sum of 1/d and largest d."""

    reached: Floats
    total: Floats
    inverse: Floats
    longest: Floats


class GraphBatch:
    """Graphs on the same nodes, with finite, positive weights. An edge's length is 1 / weight.

    Arrays have a row for each graph. `networks` numbers each node's network from 0, with -1 for none. `trs` are
    the scans' seconds between frames, for a user's metric that asks.
    `binary` spares a look at whether every weight is 1.
    """

    def __init__(
        self, edges: Adjacency, networks: Ints | None = None, trs: Sequence[float | None] = (), binary: bool = False
    ) -> None:
        self.edges, self.networks, self.trs = edges, networks, trs or [None] * len(edges.starts)
        self.binary = binary or not len(edges.values) or bool(edges.values[0] == 1 and (edges.values == 1).all())
        self.n_nodes = edges.starts.shape[1] - 1
        self.n_ordered_pairs = self.n_nodes * (self.n_nodes - 1)

    def __len__(self) -> int:
        return len(self.edges.starts)

    def matrix(self, graph: int) -> Floats:
        """One graph's N x N weights."""
        weights, own = np.zeros((self.n_nodes, self.n_nodes)), slice(*self.edges.starts[graph, [0, -1]])
        weights[np.arange(self.n_nodes).repeat(self.degrees[graph]), self.edges.neighbours[own]] = self.edges.values[
            own
        ]
        return weights

    def over_edges(self, combine: np.ufunc, values: Floats) -> Floats:
        """Per node, these values of its edges reduced by `np.add`, say. It is 0 for a node with no edge."""
        found, joined = np.zeros(self.degrees.shape), self.degrees > 0
        found[joined] = combine.reduceat(values, self.edges.starts[:, :-1][joined])
        return found

    @cached_property
    def n_edges(self) -> Ints:
        return (self.edges.starts[:, -1] - self.edges.starts[:, 0]) // 2

    @cached_property
    def empty(self) -> Bools:
        return self.n_edges == 0

    @cached_property
    def degrees(self) -> Ints:
        return self.edges.starts[:, 1:] - self.edges.starts[:, :-1]

    @property
    def strengths(self) -> Floats:
        """NaN for a graph with no edge."""
        return _strengths(self.edges.starts, self.edges.values, self.binary)

    @cached_property
    def largest(self) -> Floats:
        """Each graph's largest weight, or 1 if it has no edge."""
        return np.where(self.empty, 1, self.over_edges(np.maximum, self.edges.values).max(axis=1))

    @cached_property
    def normalized(self) -> Adjacency:
        """Each graph's weights over its largest."""
        if self.binary:
            return self.edges
        return self.edges._replace(values=self.edges.values / self.largest.repeat(2 * self.n_edges))

    @cached_property
    def lengths(self) -> Adjacency:
        return self.edges._replace(values=1 / self.edges.values)

    @cached_property
    def distances(self) -> Distances:
        return shortest_paths(self.lengths)

    @cached_property
    def paths(self) -> Paths:
        if not self.binary:
            return Paths(*_summarise(*self.distances))
        counts = hops.rings(self.edges)[:, 1:].astype(np.float64)
        steps = np.arange(1.0, counts.shape[1] + 1)
        return Paths(steps**0 @ counts, steps @ counts, 1 / steps @ counts, steps**0 @ np.sign(counts))

    @cached_property
    def neighbour_pairs(self) -> Ints:
        """k (k - 1) per node."""
        return self.degrees * (self.degrees - 1)

    @cached_property
    def triangles(self) -> Floats:
        if self.binary:
            return neighbourhoods.binary_triangles(self.edges.starts, self.edges.neighbours)
        return neighbourhoods.triangles(*self._roots)

    @cached_property
    def clustering(self) -> Floats:
        return self.triangles / np.maximum(self.neighbour_pairs, 1)

    @cached_property
    def local_efficiency(self) -> Floats:
        if self.binary:
            sums = neighbourhoods.binary_detours(self.edges.starts, self.edges.neighbours)
        else:
            sums = detours(self._roots, lambda: self.triangles)
        return sums / np.maximum(self.neighbour_pairs, 1)

    @cached_property
    def leading(self) -> Leading:
        """Of the normalized weights."""
        return leading(self.normalized)

    @cached_property
    def _roots(self) -> Adjacency:
        return self.edges._replace(values=np.cbrt(self.edges.values))


def describe(graphs: GraphBatch) -> dict[str, Floats]:
    """The shares of pairs that have an edge and that have no path, and the global efficiency."""
    pairs = graphs.n_ordered_pairs
    return {
        "cost": 2 * graphs.n_edges / pairs,
        "efficiency": graphs.paths.inverse.sum(axis=1) / pairs,
        "unreachable_share": (pairs - graphs.paths.reached.sum(axis=1)) / pairs,
    }


Settings = ParamSpec("Settings")
Measure = Callable[Concatenate[GraphBatch, Settings], Floats]


def metric(function: Measure[Settings]) -> Measure[Settings]:
    """The function gives a value, or N values, for each graph. 0 / 0 is NaN, and so is all of a graph with no edge."""

    @wraps(function)
    def measured(graphs: GraphBatch, /, *args: Settings.args, **options: Settings.kwargs) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            values = np.array(function(graphs, *args, **options), np.float64)
        values[graphs.empty] = np.nan
        return values

    return measured


@kernel(fastmath={"reassoc"})
def _strengths(starts: Ints, weights: Floats, binary: bool) -> Floats:
    graphs, n = len(starts), starts.shape[1] - 1
    found = np.empty((graphs, n))
    for g in range(graphs):
        own = starts[g]
        for i in range(n):
            found[g, i] = own[i + 1] - own[i] if own[n] > own[0] else np.nan
        for i in range(0 if binary or own[n] == own[0] else n):
            total = 0.0
            for e in edges_of(own, i):
                total += weights[e]
            found[g, i] = total
    return found


@kernel()
def _summarise(tables: Floats, places: Ints) -> Floats:
    graphs, n = places.shape
    found, sums = np.empty((4, graphs, n)), np.empty((4, n))
    reached, total, inverse, longest = sums[0], sums[1], sums[2], sums[3]
    for g in range(graphs):
        sums[:] = 0.0
        for i in range(n):
            row = tables[g, i]
            for j in range(n):
                joined = (row[j] < np.inf) & (j != i)
                distance = row[j] if joined else 0.0
                reached[j] += 1.0 if joined else 0.0
                total[j] += distance
                inverse[j] += 1 / row[j] if joined else 0.0
                longest[j] = max(longest[j], distance)
        for kind in range(4):
            for i in range(n):
                found[kind, g, i] = sums[kind, places[g, i]]
    return found
