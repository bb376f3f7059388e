"""The levels of the weighting and metric axes."""

from dataclasses import dataclass

from fcverse.core.registry import Entry, Registry


@dataclass(frozen=True)
class Metric(Entry):
    """Its function takes a `Graph` and returns a float, or N values if it is nodal."""

    nodal: bool = False


def _weighting(name: str, summary: str) -> Entry:
    return Entry(name, summary, f"fcverse.methods.graphs.weighting:{name}")


def _global(name: str, summary: str) -> Metric:
    return Metric(name, summary, f"fcverse.methods.graphs.metrics.global_metrics:{name}")


def _nodal(name: str, summary: str) -> Metric:
    return Metric(name, summary, f"fcverse.methods.graphs.metrics.nodal_metrics:{name}", nodal=True)


WEIGHTINGS: Registry[Entry] = Registry(
    "weighting",
    [
        _weighting("binary", "Every kept edge has weight 1."),
        _weighting("weighted", "Kept edges have their transformed weights."),
        _weighting("normalized", "Weights are divided by the filtered graph's largest."),
    ],
)

METRICS: Registry[Metric] = Registry(
    "metric",
    [
        _global("global_efficiency", "Mean of 1 / distance over all pairs, 0 for a pair with no path."),
        _global("path_length", "Mean distance over the pairs that have a path."),
        _global("diameter", "The largest finite distance."),
        _global("clustering", "Mean over nodes of the weighted share of neighbour pairs that are joined."),
        _global("local_efficiency", "Mean over nodes of the efficiency among the node's neighbours."),
        _global("modularity", "Q of one seeded Louvain run at gamma 1."),
        _global("transitivity", "The weighted share of all neighbour pairs that are joined."),
        _nodal("nodal_path_length", "Mean distance to the nodes that the node can reach."),
        _nodal("nodal_efficiency", "Mean of 1 / distance to the other nodes."),
        _nodal("nodal_local_efficiency", "Efficiency among the node's neighbours."),
        _nodal("nodal_clustering", "The weighted share of the node's neighbour pairs that are joined."),
        _nodal("nodal_degree", "Sum of the node's weights: its degree if binary, else its strength."),
        _nodal("nodal_eigenvector", "The node's entry in the leading eigenvector."),
        _nodal("nodal_pagerank", "PageRank with damping 0.85."),
        _nodal("nodal_betweenness", "The number of pairs whose shortest path runs through the node."),
        _nodal("nodal_subgraph", "Closed walks from the node, those of k steps divided by k!."),
        _nodal("nodal_resolvent", "Closed walks from the node, those of k steps divided by (N - 1)^k."),
    ],
)

METRIC_SETS: dict[str, tuple[str, ...]] = {
    "global": tuple(name for name, metric in METRICS.entries.items() if not metric.nodal),
    "nodal": tuple(name for name, metric in METRICS.entries.items() if metric.nodal),
}
