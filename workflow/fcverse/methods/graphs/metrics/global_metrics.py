"""The metrics with one value per graph."""

from fcverse.methods.graphs.louvain import Modularity
from fcverse.methods.graphs.metrics.graph import Graph, global_metric


@global_metric
def global_efficiency(graph: Graph) -> float:
    return graph.paths.inverse.sum() / graph.n_ordered_pairs


@global_metric
def path_length(graph: Graph) -> float:
    return graph.paths.total.sum() / graph.paths.reached.sum()


@global_metric
def diameter(graph: Graph) -> float:
    return graph.paths.longest.max()


@global_metric
def clustering(graph: Graph) -> float:
    return graph.clustering.mean()


@global_metric
def local_efficiency(graph: Graph) -> float:
    return graph.local_efficiency.mean()


@global_metric
def modularity(graph: Graph) -> float:
    return Modularity(graph.edges).louvain().q


@global_metric
def transitivity(graph: Graph) -> float:
    return graph.triangles.sum() / max(int(graph.neighbour_pairs.sum()), 1)
