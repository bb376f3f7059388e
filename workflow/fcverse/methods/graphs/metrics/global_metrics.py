"""The metrics with one value per graph."""

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.methods.graphs.louvain import louvain_modularities
from fcverse.methods.graphs.metrics.batch import GraphBatch, metric


@metric
def global_efficiency(graphs: GraphBatch) -> Floats:
    return graphs.paths.inverse.sum(axis=1) / graphs.n_ordered_pairs


@metric
def path_length(graphs: GraphBatch) -> Floats:
    return graphs.paths.total.sum(axis=1) / graphs.paths.reached.sum(axis=1)


@metric
def diameter(graphs: GraphBatch) -> Floats:
    return graphs.paths.longest.max(axis=1)


@metric
def clustering(graphs: GraphBatch) -> Floats:
    return graphs.clustering.mean(axis=1)


@metric
def local_efficiency(graphs: GraphBatch) -> Floats:
    return graphs.local_efficiency.mean(axis=1)


@metric
def modularity(graphs: GraphBatch) -> Floats:
    return louvain_modularities(graphs.edges)


@metric
def transitivity(graphs: GraphBatch) -> Floats:
    return graphs.triangles.sum(axis=1) / np.maximum(graphs.neighbour_pairs.sum(axis=1), 1)


@metric
def assortativity(graphs: GraphBatch) -> Floats:
    """Pearson's r between the strengths at the two ends of an edge. It is NaN if all are equal but for rounding."""
    degrees, strengths, ends = graphs.degrees, graphs.strengths, 2 * graphs.n_edges
    mean = (degrees * strengths).sum(axis=1) / ends
    centred = strengths / mean[:, None] - 1
    beside = graphs.over_edges(np.add, centred[np.arange(len(graphs)).repeat(ends), graphs.edges.neighbours])
    variance = (degrees * centred**2).sum(axis=1)
    return (centred * beside).sum(axis=1) / np.where(variance > 1e-24 * ends, variance, np.nan)
