"""The network-based statistic (Zalesky et al. 2010): connected sets of edges whose statistic passes a threshold."""

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Ints
from fcverse.core.kernels import kernel


class Components:
    """The components of every draw, each sign apart. Edges arrive in batches, so no draw's whole matrix is kept."""

    def __init__(self, nodes: int, draws: int, threshold: float) -> None:
        self.threshold, self.seen = threshold, 0
        self.ends = np.column_stack(np.triu_indices(nodes, 1))
        self.parent = np.tile(np.arange(nodes, dtype=np.int32), (draws, 2, 1))
        self.edges = np.zeros_like(self.parent)
        """The number of edges of the component that each node is the root of."""
        self.observed = np.zeros(len(self.ends), np.int64)

    def add(self, t: NDArray[np.float32]) -> None:
        """`t` is draws x the next edges of the upper triangle, with the observed data first."""
        columns = slice(self.seen, self.seen + t.shape[1])
        self.seen = columns.stop
        _join(t, self.threshold, self.ends[columns], self.parent, self.edges)
        self.observed[columns] = np.sign(t[0]) * (np.abs(t[0].astype(np.float64)) > self.threshold)

    def largest(self) -> Ints:
        """The number of edges in the largest component of each draw."""
        return self.edges.max(axis=(1, 2)).astype(np.int64)

    def labels(self) -> Ints:
        """The observed component of each edge: 1 for the largest, and 0 for an edge below the threshold."""
        passed = np.flatnonzero(self.observed)
        side, root = (self.observed[passed] < 0).astype(np.int64), self.ends[passed, 0]
        while (self.parent[0, side, root] != root).any():
            root = self.parent[0, side, root]
        _, number, sizes = np.unique(2 * root + side, return_inverse=True, return_counts=True)
        labels = np.zeros_like(self.observed)
        labels[passed] = 1 + np.argsort(np.argsort(-sizes, kind="stable"))[number]
        return labels


@kernel()
def _join(
    t: NDArray[np.float32], threshold: float, ends: Ints, parent: NDArray[np.int32], edges: NDArray[np.int32]
) -> None:
    for draw in range(len(t)):
        for edge in range(len(ends)):
            if abs(t[draw, edge]) > threshold:
                side = int(t[draw, edge] < 0)
                first, second = _root(parent[draw, side], ends[edge, 0]), _root(parent[draw, side], ends[edge, 1])
                if first != second:
                    parent[draw, side, second] = first
                    edges[draw, side, first] += edges[draw, side, second]
                edges[draw, side, first] += 1


@kernel()
def _root(parent: NDArray[np.int32], node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node
