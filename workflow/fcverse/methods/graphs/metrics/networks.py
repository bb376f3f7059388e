"""The metrics that ask how a graph's edges lie among the atlas's networks.

A parcel with no network is left out with its edges, since counting all such parcels as one network would invent one.
"""

import numpy as np

from fcverse.core.arrays import Bools, Floats
from fcverse.core.errors import InputError
from fcverse.methods.graphs.metrics.batch import GraphBatch, metric


@metric
def nodal_participation(graphs: GraphBatch) -> Floats:
    """1 less the sum over networks of the squared share of the node's strength, and 0 for a node with no edge."""
    members, strengths = _by_network(graphs)
    total = strengths.sum(axis=2, keepdims=True)
    spread = np.where(total[:, :, 0] > 0, 1 - ((strengths / total) ** 2).sum(axis=2), 0)
    return np.where(members.any(axis=1), spread, np.nan)


@metric
def nodal_within_network_degree(graphs: GraphBatch) -> Floats:
    """The strength to the node's own network, as a z score among that network's nodes, and 0 where all are equal."""
    members, strengths = _by_network(graphs)
    own, averaging = (strengths * members).sum(axis=2), members / members.sum(axis=0)
    mean = own @ averaging @ members.T
    sd = np.sqrt((own - mean) ** 2 @ averaging @ members.T)
    return np.where(members.any(axis=1), np.where(sd > 1e-12 * mean, (own - mean) / sd, 0), np.nan)


@metric
def segregation(graphs: GraphBatch) -> Floats:
    """(W - B) / W, the mean weights over all pairs within and between networks. It is NaN if W is 0."""
    members, strengths = _by_network(graphs)
    others, sizes = ~members & members.any(axis=1, keepdims=True), members.sum(axis=0)
    within = (strengths * members).sum(axis=(1, 2)) / (sizes @ (sizes - 1))
    between = (strengths * others).sum(axis=(1, 2)) / (sizes @ (sizes.sum() - sizes))
    return np.where(within > 0, 1 - between / within, np.nan)


def _by_network(graphs: GraphBatch) -> tuple[Bools, Floats]:
    """Nodes x networks, true for a node's own; and graphs x nodes x networks, the node's strength to each."""
    if graphs.networks is None or len(named := np.unique(graphs.networks[graphs.networks >= 0])) < 2:
        raise InputError("This metric compares networks, so the parcels must belong to at least two. Give `networks`.")
    width = int(named[-1]) + 2
    cells = np.arange(graphs.degrees.size).repeat(graphs.degrees.ravel()) * width
    cells += graphs.networks[graphs.edges.neighbours] + 1
    strengths = np.bincount(cells, graphs.edges.values, graphs.degrees.size * width).reshape(len(graphs), -1, width)
    return graphs.networks[:, None] == named, strengths[:, :, named + 1].astype(np.float64)
