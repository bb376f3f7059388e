"""The metrics with one value per node."""

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.methods.graphs.metrics.batch import GraphBatch, metric
from fcverse.methods.graphs.metrics.betweenness import betweenness
from fcverse.methods.graphs.metrics.eigenvectors import pagerank
from fcverse.methods.graphs.metrics.walks import resolvent, subgraph


@metric
def nodal_path_length(graphs: GraphBatch) -> Floats:
    return graphs.paths.total / graphs.paths.reached


@metric
def nodal_efficiency(graphs: GraphBatch) -> Floats:
    return graphs.paths.inverse / (graphs.n_nodes - 1)


@metric
def nodal_local_efficiency(graphs: GraphBatch) -> Floats:
    return graphs.local_efficiency


@metric
def nodal_clustering(graphs: GraphBatch) -> Floats:
    return graphs.clustering


def nodal_degree(graphs: GraphBatch) -> Floats:
    return graphs.strengths


@metric
def nodal_eigenvector(graphs: GraphBatch) -> Floats:
    """The limit of power iteration from equal values, with length 1. It is exactly 0 in the weaker components."""
    values, vectors = graphs.leading
    largest = values.max(axis=1, keepdims=True)
    kept = np.where(values < largest * (1 - 1e-12), 0, np.abs(vectors)) * np.sign(largest)
    return kept / np.linalg.norm(kept, axis=1, keepdims=True)


@metric
def nodal_pagerank(graphs: GraphBatch) -> Floats:
    return pagerank(graphs.edges, graphs.strengths)


@metric
def nodal_betweenness(graphs: GraphBatch) -> Floats:
    return betweenness(graphs)


@metric
def nodal_subgraph(graphs: GraphBatch) -> Floats:
    return subgraph(graphs)


@metric
def nodal_resolvent(graphs: GraphBatch) -> Floats:
    return resolvent(graphs)
