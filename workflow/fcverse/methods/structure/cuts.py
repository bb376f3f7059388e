"""Cuts a matrix to its strongest edges. Equal weights stay or go together, so the order of parcels does not matter."""

import numpy as np
from scipy.cluster.hierarchy import linkage

from fcverse.core.arrays import Floats
from fcverse.core.triangle import square
from fcverse.methods.graphs.filters.thresholds import proportion


def cut(edges: Floats, n: int, density: float | None) -> Floats:
    """An upper triangle to N x N absolute weights: the strongest share of pairs, or with None those that percolate."""
    weights = np.abs(edges)
    if density is None:
        # Single linkage merges along the edges of the spanning tree. Those of weight 0 join the pieces of a forest.
        deciding = -linkage(-weights, "single")[:, 2]
    else:
        deciding = weights[proportion(weights, n, round(100 * density, 9))]
    return square(np.where(weights >= deciding.min(where=deciding > 0, initial=np.inf), weights, 0.0), n)


def density_of(graph: Floats) -> float:
    return np.count_nonzero(graph) / (graph.size - len(graph))
