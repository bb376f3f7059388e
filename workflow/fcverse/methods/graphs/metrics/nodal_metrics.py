"""The metrics with one value per node."""

import numpy as np
from scipy import linalg
from scipy.sparse import csgraph, csr_array

from fcverse.core.arrays import Floats
from fcverse.methods.graphs.metrics.betweenness import betweenness
from fcverse.methods.graphs.metrics.graph import Graph, nodal_metric
from fcverse.methods.graphs.weighting import normalized

DAMPING = 0.85


@nodal_metric
def nodal_path_length(graph: Graph) -> Floats:
    return graph.paths.total / np.where(graph.paths.reached > 0, graph.paths.reached, np.nan)


@nodal_metric
def nodal_efficiency(graph: Graph) -> Floats:
    return graph.paths.inverse / (graph.n_nodes - 1)


@nodal_metric
def nodal_local_efficiency(graph: Graph) -> Floats:
    return graph.local_efficiency


@nodal_metric
def nodal_clustering(graph: Graph) -> Floats:
    return graph.clustering


@nodal_metric
def nodal_degree(graph: Graph) -> Floats:
    return graph.weights.sum(axis=1)


@nodal_metric
def nodal_eigenvector(graph: Graph) -> Floats:
    """The limit of power iteration from equal values, with length 1.

    Components are solved apart, so that the weaker ones get exactly 0 and tied ones do not depend on node order.
    """
    starts, neighbours, weights = graph.edges
    count, labels = csgraph.connected_components(csr_array((weights, neighbours, starts), shape=graph.weights.shape))
    values, centrality = np.zeros(count), np.zeros(graph.n_nodes)
    for component in np.flatnonzero(np.bincount(labels) > 1):
        nodes = np.flatnonzero(labels == component)
        value, vector = linalg.eigh(graph.weights[np.ix_(nodes, nodes)], subset_by_index=[len(nodes) - 1] * 2)
        values[component], centrality[nodes] = value[0], np.abs(vector[:, 0]) * np.abs(vector).sum()
    centrality[values[labels] < values.max() * (1 - 1e-12)] = 0
    return centrality / np.linalg.norm(centrality)


@nodal_metric
def nodal_pagerank(graph: Graph) -> Floats:
    """A walker on an isolated node jumps to any node. That adds the same to all, so rescaling accounts for it."""
    strength = graph.weights.sum(axis=0)
    moves = graph.weights / np.where(strength > 0, strength, 1)
    rank = np.linalg.solve(np.eye(graph.n_nodes) - DAMPING * moves, np.ones(graph.n_nodes))
    return rank / rank.sum()


@nodal_metric
def nodal_betweenness(graph: Graph) -> Floats:
    return betweenness(graph)


@nodal_metric
def nodal_subgraph(graph: Graph) -> Floats:
    """Not from eigenvectors: their rounding, times e^100, would swamp the nodes outside a dense core."""
    with np.errstate(over="ignore", invalid="ignore"):
        walks = linalg.expm(normalized(graph.weights)).diagonal()
    return walks.copy() if np.isfinite(walks).all() else np.full(graph.n_nodes, np.nan)


@nodal_metric
def nodal_resolvent(graph: Graph) -> Floats:
    """The series diverges only on a complete graph with equal weights."""
    n, weights = graph.n_nodes, normalized(graph.weights)
    if weights.sum() >= graph.n_ordered_pairs * (1 - 1e-12):
        return np.full(n, np.nan)
    return np.linalg.inv(np.eye(n) - weights / (n - 1)).diagonal().astype(np.float64)
