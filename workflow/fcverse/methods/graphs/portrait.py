"""Portrait divergence (Bagrow and Bollt 2019): how much two graphs differ at all distances, from 0 to 1.

A portrait B[l, k] counts the nodes that have exactly k nodes at distance l. Distance 0 is included, and pairs with no
path are not. The divergence is Jensen and Shannon's, in bits, between the two distributions k B / sum(k B).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.graphs.adjacency import Adjacency
from fcverse.methods.graphs.distances import shortest_paths
from fcverse.methods.graphs.hops import rings

BINS = 100
"""Weighted distances are binned at the percentiles of the distinct distances in both graphs."""
HELD_BYTES = 2**29
"""The most memory that the portraits of a comparison of all pairs take at a time."""


class Hops(NamedTuple):
    """A binary graph's portrait."""

    counts: Ints


class Lengths(NamedTuple):
    """What a weighted graph's portrait is made from: its distinct distances, rising, and each pair's place in them.

    They end with inf. Distances that agree to 12 digits are the same, so that the order of a sum does not matter.
    """

    distinct: Floats
    ranks: NDArray[np.uint32]


def portraits(graphs: Adjacency, binary: bool) -> list[Hops | Lengths]:
    """One for each graph. Unless `binary`, an edge's length is 1 / its value."""
    n = graphs.starts.shape[1] - 1
    if binary:
        return [Hops(_tally(np.ascontiguousarray(own[own.any(axis=1)]), n)) for own in rings(graphs)]
    distances = shortest_paths(graphs._replace(values=1 / graphs.values))
    return [_lengths(distances.pairs(g)) for g in range(len(graphs.starts))]


def divergence(first: Hops | Lengths, second: Hops | Lengths) -> float:
    """Between two portraits of the same kind."""
    if isinstance(first, Hops) and isinstance(second, Hops):
        return _jensen_shannon(first.counts, second.counts)
    return _binned_divergence(*first, *second)


def divergences(each: Sequence[Hops | Lengths]) -> Floats:
    """Between all pairs. The sequence may make a portrait whenever it is asked, as only some are held at a time."""
    found, held, size = np.zeros((len(each), len(each))), {}, 0
    for index in range(len(each)):
        held[index] = own = each[index]
        size += sum(array.nbytes for array in own)
        for other in list(held)[:-1]:
            found[other, index] = divergence(held[other], own)
        if size > HELD_BYTES:
            for later in range(index + 1, len(each)):
                own = each[later]
                found[list(held), later] = [divergence(portrait, own) for portrait in held.values()]
            held, size = {}, 0
    return found + found.T


def _lengths(distances: Floats) -> Lengths:
    rounded = ((np.append(distances, [0, np.inf]).view(np.int64) + 2**11) & -(2**12)).view(np.float64)
    distinct, ranks = np.unique(rounded, return_inverse=True)
    return Lengths(distinct, ranks[:-2].astype(np.uint32))


@kernel()
def _binned_divergence(first: Floats, first_ranks: NDArray, second: Floats, second_ranks: NDArray) -> float:
    """Of m distinct distances, the one with p before it is at or above percentile b exactly if b (m - 1) <= 100 p."""
    first_places, second_places = np.empty(len(first), np.int64), np.empty(len(second), np.int64)
    a = b = np.uint64(0)
    count = 0
    while min(first[a], second[b]) < np.inf:
        first_places[a] = second_places[b] = count
        a, b, count = a + np.uint64(first[a] <= second[b]), b + np.uint64(second[b] <= first[a]), count + 1
    return _jensen_shannon(_binned(first_places, first_ranks, count), _binned(second_places, second_ranks, count))


@kernel()
def _binned(places: Ints, ranks: NDArray, count: int) -> Ints:
    n = round((1 + np.sqrt(1 + 8 * len(ranks))) / 2)
    bins, level = np.empty(len(places), np.uint8), 0
    for rank in range(len(places) - 1):
        while level < BINS - 1 and (level + 1) * (count - 1) <= BINS * places[rank]:
            level += 1
        bins[rank] = level
    bins[-1] = BINS  # no path
    counts, pair = np.zeros((BINS + 1, n), np.int32), np.uint64(0)
    for i in range(n):
        counts[bins[0], i] += 1
        for j in range(np.uint64(i + 1), np.uint64(n)):
            counts[bins[ranks[pair]], i] += 1
            counts[bins[ranks[pair]], j] += 1
            pair += np.uint64(1)
    return _tally(counts[:BINS], n)


@kernel()
def _tally(counts: NDArray[np.int32], n: int) -> Ints:
    """The portrait, from distances x nodes."""
    portrait = np.zeros((len(counts), n + 1), np.int64)
    for level in range(len(counts)):
        for node in range(n):
            portrait[level, counts[level, node]] += 1
    return portrait


@kernel()
def _jensen_shannon(first: Ints, second: Ints) -> float:
    """A cell that only one portrait fills adds half of its mass, so the divergence is 1 less what the others save."""
    first_total, second_total, saved = _mass(first), _mass(second), 0.0
    for level in range(min(len(first), len(second))):
        for k in range(1, min(first.shape[1], second.shape[1])):
            if first[level, k] * second[level, k]:
                p, q = k * first[level, k] / first_total, k * second[level, k] / second_total
                saved -= p * np.log2(p / (p + q)) + q * np.log2(q / (p + q))
    return 1 - saved / 2 if saved < 2 - 1e-12 else 0.0


@kernel()
def _mass(portrait: Ints) -> int:
    total = 0
    for level in range(len(portrait)):
        for k in range(portrait.shape[1]):
            total += k * portrait[level, k]
    return total
