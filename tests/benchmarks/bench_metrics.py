"""Graph metrics beside SciPy, igraph and NetworKit. Peers get their own graph objects for free; fcverse does not."""

from functools import partial

import igraph
import networkit
import numpy as np
from scipy.sparse import csgraph, csr_array

from fcverse.core.source import load
from fcverse.methods.graphs.metrics.graph import Graph
from fcverse.methods.graphs.metrics.nodal_metrics import nodal_betweenness
from fcverse.methods.graphs.metrics.registry import METRIC_SETS, METRICS
from harness import Figure, Race, cpu_seconds, real_series


def strongest(series, density):
    z = np.arctanh(np.triu(np.corrcoef(series.T), 1))
    z *= z >= np.quantile(z[np.triu_indices(len(z), 1)], 1 - density)
    return z + z.T


def more_parcels(n):
    """Simulated: each parcel mixes two real ones with noise."""
    rng, real = np.random.default_rng(0), real_series()
    real = (real - real.mean(axis=0)) / real.std(axis=0)
    own, other = np.sort(rng.integers(360, size=n)), rng.integers(360, size=n)
    return real[:, own] + 0.25 * real[:, other] + 0.25 * rng.standard_normal((len(real), n))


def global_set(weights):
    graph = Graph(weights)
    return {name: load(METRICS.entries[name].function)(graph) for name in METRIC_SETS["global"]}


def as_igraph(matrix):
    return igraph.Graph.Weighted_Adjacency(matrix, mode="undirected")


def as_networkit(matrix):
    graph = networkit.Graph(len(matrix), weighted=True)
    for i, j in np.argwhere(np.triu(matrix)).tolist():
        graph.addEdge(i, j, matrix[i, j])
    return graph


def inverse(values):
    return np.divide(1, values, out=np.zeros_like(values), where=values != 0)


def peers(weights):
    """For each piece of work, the ways in which the peers can do it."""
    n, lengths, roots = len(weights), inverse(weights), np.cbrt(weights)
    sparse_lengths, sparse_roots, root_lengths = csr_array(lengths), csr_array(roots), inverse(roots)
    ig_lengths, ig_roots, ig_weights = map(as_igraph, (lengths, root_lengths, weights))
    nk_lengths, nk_weights = as_networkit(lengths), as_networkit(weights)

    def local_efficiency(distances_among):
        total = 0
        for row in roots:
            if (k := len(near := np.flatnonzero(row))) > 1:
                total += row[near] @ inverse(np.asarray(distances_among(near))) @ row[near] / k / (k - 1)
        return total / n

    def by_scipy(near):
        return csgraph.floyd_warshall(csr_array(root_lengths[np.ix_(near, near)]))

    def by_igraph(near):
        return ig_roots.induced_subgraph(near).distances(weights="weight")

    def by_networkit():
        found = networkit.community.PLM(nk_weights, par="none").run().getPartition()
        return networkit.community.Modularity().getQuality(found, nk_weights)

    return {
        "paths": [
            partial(csgraph.dijkstra, sparse_lengths),
            partial(csgraph.floyd_warshall, sparse_lengths),
            partial(ig_lengths.distances, weights="weight"),
            lambda: networkit.distance.APSP(nk_lengths).run().getDistances(asarray=True),
        ],
        # igraph and NetworKit have no weighted clustering of this kind.
        "triangles": [
            lambda: (sparse_roots @ sparse_roots * sparse_roots).sum(1),
            lambda: (roots @ roots * roots).sum(1),
        ],
        "local_efficiency": [partial(local_efficiency, by_scipy), partial(local_efficiency, by_igraph)],
        "modularity": [lambda: ig_weights.community_multilevel(weights="weight").modularity, by_networkit],
    }


def betweenness(work, weights, lengths):
    theirs = partial(as_igraph(inverse(weights)).betweenness, weights=lengths)
    np.testing.assert_allclose(nodal_betweenness(Graph(weights)), theirs())
    return Race(work, cpu_seconds(lambda: nodal_betweenness(Graph(weights)), 10), "igraph", cpu_seconds(theirs, 10), 1)


def run():
    networkit.setNumberOfThreads(1)
    series = real_series()
    weights = strongest(series, 0.1)
    ways, values = peers(weights), global_set(weights)
    np.testing.assert_allclose([way() for way in ways["local_efficiency"]], values["local_efficiency"])
    np.testing.assert_allclose([way() for way in ways["modularity"]], values["modularity"], atol=0.02)
    best = {work: min(map(cpu_seconds, options)) for work, options in ways.items()}
    ours, shared = cpu_seconds(partial(global_set, weights), 10), sum(best.values())
    work, peer = "Seven global metrics, 360 parcels, 10%", "fastest of SciPy, igraph and NetworKit"
    yield Race(work, ours, f"{peer}, metric by metric", shared + 2 * best["paths"] + best["triangles"], 4)
    yield Race(work, ours, "the same, sharing distances and triangles", shared)

    for label, density in (("10%", 0.1), ("mean degree 5", 5 / 359)):
        weights = strongest(series, density)
        yield betweenness(f"Betweenness, 360 parcels, {label}, weighted", weights, "weight")
        yield betweenness(f"Betweenness, 360 parcels, {label}, binary", np.sign(weights), None)

    for n in (458, 858, 1358):
        series = more_parcels(n)
        for label, density in (("mean degree 15", 15 / (n - 1)), ("10%", 0.1), ("20%", 0.2)):
            seconds = cpu_seconds(partial(global_set, strongest(series, density)), 2)
            yield Figure(f"Seven global metrics, {n:,} simulated parcels, {label}", seconds, "s")
