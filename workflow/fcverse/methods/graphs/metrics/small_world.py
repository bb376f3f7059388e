"""Small-worldness (Humphries and Gurney 2008), against graphs that are rewired with every degree kept."""

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.core.seeds import generator
from fcverse.methods.graphs.adjacency import Adjacency, Nodes, edges_of, from_places
from fcverse.methods.graphs.metrics.batch import GraphBatch, metric
from fcverse.methods.graphs.metrics.global_metrics import clustering, path_length


@metric
def small_worldness(graphs: GraphBatch, rewirings: int = 20, swaps: int = 10) -> Floats:
    """(C / C_rand) / (L / L_rand). It is NaN if the graph has no triangle, or if none of its rewirings has one."""
    random_c, random_l = np.zeros((2, len(graphs)))
    for number in range(rewirings):
        null = GraphBatch(rewired(graphs.edges, swaps, number))
        random_c, random_l = random_c + clustering(null), random_l + path_length(null)
    ratio = clustering(graphs) / random_c * random_l / path_length(graphs)
    return np.where((ratio > 0) & (ratio < np.inf), ratio, np.nan)


def rewired(graphs: Adjacency, swaps: int, seed: int) -> Adjacency:
    """Maslov and Sneppen's rewiring: `swaps` times for each edge, try to turn two edges ab, cd into ad, cb.

    A try that would make a loop or a double edge counts too, which makes all graphs with these degrees equally likely
    in the long run. Weights move with their edges. Every graph gets the same draws, whatever else is in the batch.
    """
    count, n = len(graphs.starts), graphs.starts.shape[1] - 1
    most = int((graphs.starts[:, -1] - graphs.starts[:, 0]).max()) // 2
    draws = generator("rewiring", seed).bit_generator.random_raw(swaps * most).view(np.int64)
    places, values = _rewire(*graphs, swaps, draws)
    order = np.argsort(places)
    return from_places(places[order], values[order], count, n)


@kernel()
def _rewire(starts: Ints, neighbours: Nodes, weights: Floats, swaps: int, draws: Ints) -> tuple[Ints, Floats]:
    """A draw's 64 bits choose the two edges, with 31 bits each, and which end of the second is c."""
    n, count = starts.shape[1] - 1, 0
    places, values = np.empty(len(weights) // 2, np.int64), np.empty(len(weights) // 2)
    ends, taken = np.empty(len(weights), np.uint32), np.empty((n, n), np.uint8)
    for g in range(len(starts)):
        own, edges, taken[:] = starts[g], 0, 0
        for i in range(n):
            taken[i, i] = 1
            for e in edges_of(own, i):
                taken[i, neighbours[e]] = 1
                if i < neighbours[e]:
                    ends[2 * edges], ends[2 * edges + 1], values[count + edges] = i, neighbours[e], weights[e]
                    edges += 1
        for draw in draws[: swaps * edges]:
            at_b = (draw & 0x7FFFFFFF) * edges >> 31 << 1 | 1
            at_d = (draw >> 31 & 0x7FFFFFFF) * edges >> 31 << 1 | draw >> 62 & 1
            a, b, c, d = ends[at_b ^ 1], ends[at_b], ends[at_d ^ 1], ends[at_d]
            if not taken[a, d] | taken[c, b]:
                taken[a, b] = taken[b, a] = taken[c, d] = taken[d, c] = 0
                taken[a, d] = taken[d, a] = taken[c, b] = taken[b, c] = 1
                ends[at_b], ends[at_d] = d, b
        for edge in range(edges):
            low, high = min(ends[2 * edge], ends[2 * edge + 1]), max(ends[2 * edge], ends[2 * edge + 1])
            places[count] = g * (n * (n - 1) // 2) + low * (2 * n - low - 3) // 2 + high - 1
            count += 1
    return places, values
