"""Nested modules of a graph: WPGMA on the correlation distance between its rows."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.triangle import upper_triangle

DECIMALS = 12
"""Distances that are equal but for rounding are made equal, so that ties fall alike on every machine."""


@dataclass(frozen=True)
class Dendrogram:
    """The parcels in an order in which every module is one stretch."""

    order: Ints
    gaps: Floats
    """The height at which each two neighbours in that order join."""

    def borders(self, modules: Ints) -> Bools:
        """For each number of modules, the places from 0 to N where one starts or ends. Tied heights give fewer."""
        heights = np.append(np.sort(self.gaps)[::-1], -np.inf)[np.minimum(modules, len(self.order)) - 1]
        return np.concatenate([[np.inf], self.gaps, [np.inf]]) > heights[:, None]

    def labels(self, modules: int) -> Ints:
        """Each parcel's module, numbered from 1 in order of appearance."""
        stretch = np.cumsum(self.borders(np.array([modules]))[0])[np.argsort(self.order)] - 1
        first = np.unique(stretch, return_index=True)[1]
        return np.argsort(np.argsort(first))[stretch] + 1


def dendrogram(graph: Floats) -> Dendrogram:
    """A parcel with no edge is uncorrelated with every other."""
    n = len(graph)
    rows = graph - graph.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    rows /= np.where(lengths > 0, lengths, 1)
    merges = linkage(np.round(1 - upper_triangle(rows @ rows.T), DECIMALS), "weighted")

    # From the root down, each cluster hands the start of its stretch to its two children.
    sizes, starts = [1] * n + merges[:, 3].astype(int).tolist(), [0] * (2 * n - 1)
    gaps = np.empty(n - 1)
    for step, (left, right) in reversed(list(enumerate(merges[:, :2].astype(int).tolist()))):
        starts[left], starts[right] = starts[n + step], starts[n + step] + sizes[left]
        gaps[starts[right] - 1] = merges[step, 2]
    return Dendrogram(np.argsort(starts[:n]), gaps)
