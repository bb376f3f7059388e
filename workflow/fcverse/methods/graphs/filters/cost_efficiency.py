"""Filters that keep the strongest k edges, with the k that best trades binary efficiency against density.

Every k from 1 counts, and the smallest wins a tie. A search ends once a bound shows that no larger k can win.
"""

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.graphs.filters.growth import ONE, Hops, add_hop, no_hops
from fcverse.methods.graphs.filters.pairs import Ends, edges_strongest_first, mask_of, pair_ends

TIE = 1e-12
"""Ratios that differ by less than this share are equal."""
HUB = 32
"""The degree above which a node's local efficiency is costly. It affects the time taken, never the result."""


def gce(weights: Floats, n: int) -> Bools:
    """Global cost efficiency: k maximises global efficiency less density."""
    order = edges_strongest_first(weights)
    return mask_of(order[: _best_difference(order, *pair_ends(n), *no_hops(n))], n)


def eco_search(weights: Floats, n: int) -> Bools:
    """Efficiency-cost optimisation: k maximises (global efficiency + local efficiency) / density."""
    order = edges_strongest_first(weights)
    _, floor = _best_ratio(order, *pair_ends(n), *no_hops(n), 0.0, False)
    count, _ = _best_ratio(order, *pair_ends(n), *no_hops(n), floor * (1 - 100 * TIE), True)
    return mask_of(order[:count], n)


@kernel()
def _best_difference(order: Ints, lower: Ends, higher: Ends, hops: Hops, inverse: Ints) -> int:
    """Scores are summed over pairs. An edge adds 1 - 1 and any other pair at most 1/2, which is the bound."""
    score, best, best_count, sides = 0, -1, 0, np.empty((2, len(hops)), np.uint32)
    for rank in range(len(order)):
        if (len(lower) - rank - 1) * (ONE // 2) <= best:
            break
        score += add_hop(hops, inverse, lower[order[rank]], higher[order[rank]], sides) - ONE
        if score > best:
            best, best_count = score, rank + 1
    return best_count


@kernel()
def _best_ratio(
    order: Ints, lower: Ends, higher: Ends, hops: Hops, inverse: Ints, best: float, exact: bool
) -> tuple[int, float]:
    """The count with the largest ratio, if that exceeds `best`, and the ratio.

    An edge changes the local efficiency of its ends and of their common neighbours only. Those nodes count as 1,
    their bound, and are worked out afresh, hubs last, while that would give a new best. Unless `exact`, hubs then
    count as 0, which gives a quick floor for the exact search to beat.
    """
    n = len(hops)
    local, outdated, degree = np.zeros(n), np.zeros(n, np.bool_), np.zeros(n)
    total, best_count, sides = 0, 0, np.empty((2, n), np.uint32)
    for rank in range(len(order)):
        to_beat = best * (rank + 1) * (1 + TIE)
        if to_beat >= 2:
            break
        u, v = lower[order[rank]], higher[order[rank]]
        degree[u], degree[v] = degree[u] + 1, degree[v] + 1
        total += add_hop(hops, inverse, u, v, sides)
        both = total / ONE / len(lower)
        for node in range(n):
            if hops[u, node] <= 1 and hops[v, node] <= 1:
                local[node], outdated[node] = 1.0, True
            both += local[node] / n
        for limit in (HUB, n):
            for node in range(n):
                if outdated[node] and both > to_beat and degree[node] <= limit:
                    local[node] = _local_efficiency(hops, node) if exact or limit == HUB else 0.0
                    outdated[node] = False
                    both -= (1 - local[node]) / n
        if both > to_beat:
            best, best_count = both / (rank + 1), rank + 1
    return best_count, best


@kernel()
def _local_efficiency(hops: Hops, node: int) -> float:
    """The mean of 1 / d inside the node's neighbourhood, by a breadth-first search from each neighbour."""
    neighbours = np.empty(len(hops), np.int64)
    degree = 0
    for other in range(len(hops)):
        if hops[node, other] == 1:
            neighbours[degree] = other
            degree += 1
    queue, depth = np.empty(degree, np.int64), np.zeros(degree, np.int64)
    total = 0.0
    for source in range(degree):
        for place in range(degree):
            queue[place] = neighbours[(source + place) % degree]
        done, reached = 0, 1  # the unreached wait behind the reached
        while done < reached < degree:
            for place in range(reached, degree):
                if hops[queue[done], queue[place]] == 1:
                    queue[reached], queue[place] = queue[place], queue[reached]
                    depth[reached] = depth[done] + 1
                    total += 1 / depth[reached]
                    reached += 1
            done += 1
    return total / max(degree * (degree - 1), 1)
