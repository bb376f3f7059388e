"""Filters that unite successive edge-disjoint rounds of a sparse graph, as many as best trade efficiency for cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.core.triangle import square
from fcverse.methods.graphs.adjacency import from_places
from fcverse.methods.graphs.distances import Distances, shortest_paths
from fcverse.methods.graphs.filters.growth import add_edges
from fcverse.methods.graphs.filters.pairs import count_edges, mask_of, pair_ends
from fcverse.methods.graphs.filters.trees import successive_forests
from fcverse.methods.graphs.filters.triangulated import successive_tmfgs

TIE = 1e-10
"""Scores this close are equal, and the fewest rounds win."""
HEAD_START = 0.035
"""The share of total weight at which the search begins. It affects the time taken, never the result."""
STEPS = 16_000
"""Distances are rounded down to this many steps for the bound, so that a sum of two fits 16 bits."""


def omst(weights: Floats, n: int, objective: str = "weight") -> Bools:
    """Orthogonal spanning trees: each round is the tree, or forest, of the edges that are left."""
    return _best_union(successive_forests(weights, n), weights, n, objective)


def otmfg(weights: Floats, n: int, objective: str = "weight") -> Bools:
    """Orthogonal TMFGs: each round is the TMFG of the weights, with those of earlier rounds set to 0."""
    return _best_union(successive_tmfgs(weights, n), weights, n, objective)


@dataclass(frozen=True)
class Objective:
    """A union scores `scale` x its sum over pairs of 1 / d, less the `costs` of its edges."""

    scale: float
    costs: Floats
    ceiling: float
    """No union scores more than this, less the `losses` of the edges that it is known to hold."""
    losses: Floats


def _objective(weights: Floats, n: int, name: str) -> Objective:
    """In any union, 1 / d of a pair is at most that of its best detour in the unfiltered graph, or else its own
    weight if it is an edge. So each edge adds to the score of all detours at most a known amount, mostly negative."""
    distances = _distances(np.flatnonzero(weights > 0), weights, n).pairs(0)
    efficiency = 1 / distances
    if name == "weight":
        scale, costs = 1 / efficiency.sum(), weights / weights.sum()
    elif name == "density":
        scale, costs = 1 / len(weights), np.full(len(weights), 1 / len(weights))
    else:
        raise ValueError(f"The objective is 'weight' or 'density', not {name!r}.")
    step = 8 / efficiency.mean() / STEPS
    steps = square(np.minimum(distances / step, STEPS).astype(np.int16), n)
    np.fill_diagonal(steps, STEPS)
    with np.errstate(divide="ignore"):
        detours = np.minimum(1 / (step * _two_legs(steps)), efficiency)
    added = scale * np.maximum(weights - detours, 0) - costs
    return Objective(scale, costs, scale * detours.sum() + np.maximum(added, 0).sum(), np.maximum(-added, 0))


def _best_union(source: Iterator[Ints], weights: Floats, n: int, objective: str) -> Bools:
    """Scores round after round until the ceiling falls below the best score.

    The first rounds change the most distances and rarely win, so the search begins after them. Efficiency only rises
    with more rounds, so they are scored too only if the efficiency at that beginning could make one of them win.
    """
    if not count_edges(weights):
        return weights > 0
    goal, (lower, higher) = _objective(weights, n, objective), pair_ends(n)
    rounds: list[Ints] = []
    unspent = HEAD_START * weights.sum()
    while unspent > 0:
        rounds.append(next(source))
        unspent -= weights[rounds[-1]].sum()
    scores: dict[int, float] = {}
    start = len(rounds)
    while start:
        union = np.concatenate(rounds[:start])
        (table,), (place,) = distances = _distances(np.sort(union), weights, n)
        at_start = benefit = goal.scale * (1 / distances.pairs(0)).sum()
        cost, ceiling = goal.costs[union].sum(), goal.ceiling - goal.losses[union].sum()
        for size in count(start):
            scores[size] = benefit - cost
            if size + 1 in scores or ceiling < max(scores.values()) - 2 * TIE:
                break
            if size == len(rounds):
                if (following := next(source, None)) is None:
                    break
                rounds.append(following)
            pairs = np.sort(rounds[size])  # so that an edge often finds a row of the last one in the cache
            benefit += goal.scale * add_edges(table, place[lower[pairs]], place[higher[pairs]], 1 / weights[pairs])
            cost, ceiling = cost + goal.costs[pairs].sum(), ceiling - goal.losses[pairs].sum()
        could_win = at_start - goal.costs[rounds[0]].sum() >= max(scores.values()) - 2 * TIE
        start = start // 2 if could_win else 0
    best = max(scores.values())
    return mask_of(np.concatenate(rounds[: min(size for size in scores if scores[size] >= best - TIE)]), n)


def _distances(pairs: Ints, weights: Floats, n: int) -> Distances:
    """Of the graph of these pairs, which rise."""
    with np.errstate(over="ignore"):
        return shortest_paths(from_places(pairs, 1 / weights[pairs], 1, n))


@kernel()
def _two_legs(steps: NDArray[np.int16]) -> Floats:
    """For each pair, the least sum of its distances to a third node."""
    n = len(steps)
    sums = np.empty(n * (n - 1) // 2)
    for block in range(0, n, 16):  # these rows stay in the cache while the others pass by
        for j in range(block + 1, n):
            for i in range(block, min(block + 16, j)):
                least = np.int16(2 * STEPS)
                for k in range(n):
                    least = min(least, np.int16(steps[i, k] + steps[j, k]))
                sums[i * (2 * n - i - 3) // 2 + j - 1] = least
    return sums
