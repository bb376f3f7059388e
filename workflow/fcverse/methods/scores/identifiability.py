"""System identifiability (Mahadevan et al. 2021): how clearly FC matrices fall into 6 to 8 communities.

A scan is the upper triangle of its FC matrix, row by row, and is read when needed. Q is the asymmetric signed
modularity, which is the ordinary one wherever no weight is negative.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isqrt

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.errors import InputError
from fcverse.core.seeds import generator
from fcverse.core.triangle import square
from fcverse.methods.graphs.adjacency import adjacency
from fcverse.methods.graphs.louvain import Modularity

FEWEST, MOST = 6, 8
GAMMA_LIMIT = 8.0
"""Gamma is sought between this and its inverse."""
SEARCH_STEPS = 16
SEARCH_SCANS = 80


@dataclass(frozen=True)
class Communities:
    """Per scan, the Q and the community count of one Louvain run at `gamma`."""

    gamma: float
    q: Floats
    count: Ints

    @property
    def problem(self) -> str:
        """Why this Q cannot be compared with another cell's, or nothing if it can."""
        if undefined := int(np.isnan(self.q).sum()):
            return f"{undefined} of {len(self.q)} scans have no positive weight, and so no Q."
        if FEWEST <= (mean := self.count.mean()) <= MOST:
            return ""
        return f"The scans have {mean:.2f} communities on average at gamma {self.gamma:.3g}, not {FEWEST} to {MOST}."


@dataclass(frozen=True)
class Identifiability:
    """Each array has a value per scan."""

    signed: Communities
    absolute: Communities
    """On absolute weights, with a gamma of its own."""
    atlas_q: Floats
    """Q of the atlas's networks at gamma 1, among the parcels that have one. NaN with fewer than two networks."""
    mean_weight: Floats


def identifiability(scans: Sequence[Floats], networks: Ints | None = None, seed: int = 0) -> Identifiability:
    """Tune gamma and score every scan. `networks` numbers each parcel's network from 0, with -1 for none."""
    n = len(scans)
    if n == 0:
        raise InputError("System identifiability needs at least one scan.")
    mean_weight, atlas_q, negative = np.empty(n), np.full(n, np.nan), False
    for index in range(n):
        edges = np.asarray(scans[index], dtype=np.float64)
        if not np.isfinite(edges).all():
            raise InputError(f"Scan {index} has an edge that is not finite; leave out its missing parcels.")
        mean_weight[index], negative = edges.mean(), negative or bool(edges.min() < 0)
        if networks is not None:
            atlas_q[index] = _atlas_q(_square(edges), networks)
    signed = _tuned(scans.__getitem__, n, seed)
    absolute = _tuned(lambda index: np.abs(scans[index]), n, seed) if negative else signed
    return Identifiability(signed, absolute, atlas_q, mean_weight)


def rank_control(values: Sequence[Floats], ranks: Sequence[Floats], gamma: float, seed: int = 0) -> Communities:
    """Score each scan's weights under one estimator, dealt out to the edges in the rank order of another.

    `gamma` is the one tuned for `values`. Ties in `ranks` go by edge order.
    """
    if len(values) != len(ranks):
        raise InputError(f"The rank control needs the same scans twice, but got {len(values)} and {len(ranks)}.")

    def dealt(index: int) -> Floats:
        weights, order = np.sort(values[index]), np.argsort(ranks[index], kind="stable")
        if len(weights) != len(order):
            raise InputError(f"The rank control needs the same edges twice, but got {len(weights)} and {len(order)}.")
        edges = np.empty(len(order))
        edges[order] = weights
        return edges

    return _communities(dealt, range(len(values)), gamma, seed)


def _tuned(read: Callable[[int], Floats], n: int, seed: int) -> Communities:
    """Search on a sample of scans. It aims at the middle of the range, so that the mean of all lands inside."""
    sample = sorted(generator("gamma search", seed).permutation(n)[:SEARCH_SCANS].tolist())
    gamma = search_gamma(lambda gamma: float(_communities(read, sample, gamma, seed).count.mean()))
    return _communities(read, range(n), gamma, seed)


def search_gamma(mean_count: Callable[[float], float]) -> float:
    """The gamma, of those tried, whose mean count is nearest 7.

    Bisects on a log scale where the count rises through 7. Mostly negative weights fall apart at a low gamma too, so
    until there is such a place, it halves the wider gap beside the best gamma so far.
    """
    misses: dict[float, float] = {}
    waiting = [1.0, GAMMA_LIMIT, 1 / GAMMA_LIMIT]
    while True:
        gamma = waiting.pop(0)
        misses[gamma] = mean_count(gamma) - (FEWEST + MOST) / 2
        best = min(misses, key=lambda tried: abs(misses[tried]))
        if abs(misses[best]) <= 0.25 or len(misses) == SEARCH_STEPS:
            return best
        if not waiting:
            gaps = list(pairwise(sorted(misses)))
            rising = [(low, high) for low, high in gaps if misses[low] < 0 < misses[high]]
            low, high = max(rising or [gap for gap in gaps if best in gap], key=lambda gap: gap[1] / gap[0])
            waiting.append((low * high) ** 0.5)


def _communities(read: Callable[[int], Floats], indices: Sequence[int], gamma: float, seed: int) -> Communities:
    found = [Modularity(adjacency(_square(read(index)))).louvain(gamma, seed) for index in indices]
    return Communities(gamma, np.array([each.q for each in found]), np.array([each.count for each in found]))


def _atlas_q(fc: Floats, networks: Ints) -> float:
    if len(networks) != len(fc):
        raise InputError(f"The scans have {len(fc)} parcels, but {len(networks)} have a network number; give one each.")
    assigned = np.flatnonzero(networks >= 0)
    if len(np.unique(networks[assigned])) < 2:
        return np.nan
    return Modularity(adjacency(fc[np.ix_(assigned, assigned)])).of(networks[assigned])


def _square(edges: Floats) -> Floats:
    n = isqrt(2 * len(edges)) + 1
    if edges.shape != (n * (n - 1) // 2,):
        raise InputError(f"A scan has shape {edges.shape}; pass the N (N - 1) / 2 entries above its diagonal.")
    return square(np.asarray(edges, dtype=np.float64), n)
