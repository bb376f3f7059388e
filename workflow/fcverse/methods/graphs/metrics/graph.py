"""One graph, and the work that its metrics share. Each piece is done once, when first asked for."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import NamedTuple

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.graphs.adjacency import Adjacency, adjacency
from fcverse.methods.graphs.distances import shuffled_distances
from fcverse.methods.graphs.metrics.neighbourhoods import detours, triangles


class Paths(NamedTuple):
    """Per node, over the other nodes that it can reach: their count, and the sum of d, sum of 1/d and largest d."""

    reached: Floats
    total: Floats
    inverse: Floats
    longest: Floats


class Graph:
    """N x N weights that are symmetric and finite, positive on an edge and 0 elsewhere. Length is 1 / weight."""

    def __init__(self, weights: Floats) -> None:
        self.weights = weights
        self.edges = adjacency(weights)
        self.n_nodes = len(weights)
        self.n_edges = len(self.edges.values) // 2
        self.n_ordered_pairs = self.n_nodes * (self.n_nodes - 1)

    @cached_property
    def lengths(self) -> Adjacency:
        return self.edges._replace(values=1 / self.edges.values)

    @cached_property
    def paths(self) -> Paths:
        table, place = self._shuffled_distances
        return Paths(*_summarise(table)[:, place])

    @cached_property
    def distances(self) -> Floats:
        table, place = self._shuffled_distances
        return table.take(place, axis=0).take(place, axis=1)

    @cached_property
    def neighbour_pairs(self) -> Ints:
        """k (k - 1) per node."""
        degree = np.diff(self.edges.starts)
        return degree * (degree - 1)

    @cached_property
    def triangles(self) -> Floats:
        return triangles(*self._roots)

    @cached_property
    def clustering(self) -> Floats:
        return self.triangles / np.maximum(self.neighbour_pairs, 1)

    @cached_property
    def local_efficiency(self) -> Floats:
        return detours(self._roots) / np.maximum(self.neighbour_pairs, 1)

    @cached_property
    def _shuffled_distances(self) -> tuple[Floats, Ints]:
        return shuffled_distances(self.lengths)

    @cached_property
    def _roots(self) -> Adjacency:
        return self.edges._replace(values=np.cbrt(self.edges.values))


def describe(graph: Graph) -> dict[str, float]:
    """The shares of pairs that have an edge and that have no path, and the global efficiency."""
    pairs = graph.n_ordered_pairs
    return {
        "cost": 2 * graph.n_edges / pairs,
        "efficiency": float(graph.paths.inverse.sum() / pairs),
        "unreachable_share": float((pairs - graph.paths.reached.sum()) / pairs),
    }


def global_metric(function: Callable[[Graph], float]) -> Callable[[Graph], float]:
    """A metric with one value, which is NaN for a graph with no edge."""
    return wraps(function)(lambda graph: float(function(graph)) if graph.n_edges else np.nan)


def nodal_metric(function: Callable[[Graph], Floats]) -> Callable[[Graph], Floats]:
    """A metric with a value per node, all NaN for a graph with no edge."""
    return wraps(function)(lambda graph: function(graph) if graph.n_edges else np.full(graph.n_nodes, np.nan))


@kernel()
def _summarise(table: Floats) -> Floats:
    n = len(table)
    sums = np.zeros((4, n))
    reached, total, inverse, longest = sums[0], sums[1], sums[2], sums[3]
    for i in range(n):
        row = table[i]
        for j in range(n):
            found = (row[j] < np.inf) & (j != i)
            distance = row[j] if found else 0.0
            reached[j] += 1.0 if found else 0.0
            total[j] += distance
            inverse[j] += 1 / row[j] if found else 0.0
            longest[j] = max(longest[j], distance)
    return sums
