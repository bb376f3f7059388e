"""Which choice matters: the share of a score's variance across cells that each axis, and each pair, explains.

On a full grid these are the sums of squares of an analysis of variance. Where cells are missing the terms overlap,
and a term's share depends on what was fitted before it. So shares are averaged over orders of entry, with the axes
always before the pairs. They still are never negative, and sum to 1 with the rest.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations, permutations

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.seeds import generator
from fcverse.stats.design import codes

MOST_ORDERS = {"main": 120, "interaction": 24}
"""Every order is used up to this many; beyond, as many seeded ones, each with its reverse."""


def axis_shares(levels: Mapping[str, Sequence[str]], scores: Floats) -> dict[str, Floats]:
    """Shares by `axis`, `axis:axis` and `rest`, one for each column of cells x criteria. No column is constant."""
    numbers = {axis: codes(np.array(names)) for axis, names in levels.items()}
    axes = {axis: number for axis, number in numbers.items() if number.any()}
    pairs = {f"{a}:{b}": codes(axes[a], axes[b]) for a, b in combinations(axes, 2)}
    centred = scores - scores.mean(axis=0)
    gram, spans = _gram(axes | pairs, centred / np.linalg.norm(centred, axis=0))
    outcomes = np.arange(len(gram) - scores.shape[1], len(gram))
    main = np.concatenate([spans[axis] for axis in axes])
    shares = _averaged(gram, {axis: spans[axis] for axis in axes}, outcomes, MOST_ORDERS["main"])
    if pairs:
        explained = _loadings(gram[main], main)
        rest = gram - explained.T @ explained
        shares |= _averaged(rest, {pair: spans[pair] for pair in pairs}, outcomes, MOST_ORDERS["interaction"])
    return shares | {"rest": np.maximum(1 - np.sum(list(shares.values()), axis=0), 0)}


def _gram(terms: Mapping[str, Ints], outcomes: Floats) -> tuple[Floats, dict[str, Ints]]:
    """The products of each term's centred indicator columns and the outcomes, and where each term's columns are."""
    starts = np.cumsum([0, *(number.max() + 1 for number in terms.values())])
    columns = np.zeros((len(outcomes), starts[-1] + outcomes.shape[1]))
    for start, number in zip(starts, terms.values(), strict=False):
        columns[np.arange(len(number)), start + number] = np.bincount(number)[number] ** -0.5
    columns -= columns.mean(axis=0)
    columns[:, starts[-1] :] = outcomes
    return columns.T @ columns, {term: np.arange(*starts[place : place + 2]) for place, term in enumerate(terms)}


def _loadings(rows: Floats, own: Ints) -> Floats:
    """From a term's rows of a Gram matrix, the coordinates of every column in an orthonormal basis of that term."""
    sizes, vectors = np.linalg.eigh(rows[:, own])
    return (vectors[:, sizes > 1e-9] / np.sqrt(sizes[sizes > 1e-9])).T @ rows


def _averaged(gram: Floats, spans: Mapping[str, Ints], outcomes: Ints, most: int) -> dict[str, Floats]:
    """Each term's gain in explained variance, as a mean over orders. Where no terms overlap, any order will do."""
    kept = np.concatenate([*spans.values(), outcomes])
    gram, own = gram[np.ix_(kept, kept)], [np.searchsorted(kept, span) for span in spans.values()]
    overlap = np.abs(gram[: -len(outcomes), : -len(outcomes)])
    for columns in own:
        overlap[np.ix_(columns, columns)] = 0
    orders = _orders(len(own), most) if overlap.max() > 1e-9 else [tuple(range(len(own)))]
    gains = np.zeros((len(own), len(outcomes)))
    for order in orders:
        fitted = np.empty((0, len(gram)))
        for term in order:
            new = _loadings(gram[own[term]] - fitted[:, own[term]].T @ fitted, own[term])
            gains[term] += np.sum(new[:, -len(outcomes) :] ** 2, axis=0)
            fitted = np.vstack([fitted, new])
    return dict(zip(spans, gains / len(orders), strict=True))


def _orders(count: int, most: int) -> list[tuple[int, ...]]:
    if np.prod(np.arange(1.0, count + 1)) <= most:
        return list(permutations(range(count)))
    random = generator("orders", count)
    drawn = [tuple(random.permutation(count).tolist()) for _ in range(most // 2)]
    return drawn + [order[::-1] for order in drawn]
