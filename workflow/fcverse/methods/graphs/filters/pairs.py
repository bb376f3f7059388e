"""The pairs of nodes: their places in the upper triangle, and their order from the strongest to the weakest."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Bools, Floats, Ints

Ends = NDArray[Any]


def strongest_first(values: Floats) -> Ints:
    """Equals `np.argsort(-values, kind="stable")`, several times faster.

    The leading bits of each value and its index share one integer, and a plain sort of integers is vectorised.
    That leaves only near-equal values out of order, which a stable sort then mends in about one pass.
    """
    low_bits = (1 << len(values).bit_length()) - 1
    keys = np.subtract(0.0, values, dtype=np.float64).view(np.int64)
    keys ^= (keys >> 63) & np.iinfo(np.int64).max
    keys &= ~low_bits
    keys |= np.arange(len(values))
    keys.sort()
    keys &= low_bits
    ranked = values[keys]
    return keys if np.all(ranked[:-1] >= ranked[1:]) else keys[np.argsort(-ranked, kind="stable")]


def edges_strongest_first(weights: Floats) -> Ints:
    """The same order, without the pairs of weight 0."""
    return strongest_first(weights)[: count_edges(weights)]


def count_edges(weights: Floats) -> int:
    """The number of pairs with a weight above 0."""
    if np.any(weights < 0):
        raise ValueError("This filter takes transformed weights, which cannot be negative.")
    return int(np.count_nonzero(weights))


@lru_cache(maxsize=1)
def pair_ends(n: int) -> tuple[Ends, Ends]:
    """The lower and the higher node of each pair. Callers share the arrays, and must not write to them.

    They are read in no order, so they are as narrow as they can be, to stay in the cache.
    """
    (lower, higher), narrow = np.triu_indices(n, 1), np.dtype("i2" if n < 2**15 else "i4")
    return np.array(lower, narrow), np.array(higher, narrow)


def mask_of(pairs: Ints, n: int) -> Bools:
    """The mask that holds these pairs."""
    mask = np.zeros(n * (n - 1) // 2, dtype=np.bool_)
    mask[pairs] = True
    return mask


def pair_numbers(lower: Ints, higher: Ints, n: int) -> Ints:
    """The places of these pairs in the upper triangle."""
    return lower * (2 * n - lower - 3) // 2 + higher - 1
