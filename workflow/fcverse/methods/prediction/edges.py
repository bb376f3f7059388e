"""A cohort's edges in memory. They are held once, and all that is computed from them goes a block at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fcverse.core.arrays import Floats, Ints

Edges = Callable[[int], Floats]
"""From a row of the design to its edges, read or computed at each call."""
Stack = NDArray[Any]
"""Edges x subjects, in single or double precision."""
_BLOCK_VALUES = 2**18
_ROWS_AT_ONCE = 16


def stack(edges: Edges, rows: Ints, dtype: DTypeLike) -> Stack:
    """A new array of edges x these rows."""
    values = np.empty((0, 0), dtype)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = np.array([edges(row) for row in rows[start : start + _ROWS_AT_ONCE].tolist()])
        values = values if start else np.empty((some.shape[1], len(rows)), dtype)
        values[:, start : start + len(some)] = some.T
    return values


def edge_blocks(values: Stack) -> Iterator[slice]:
    """Runs of edges that are small enough to copy."""
    height = max(_BLOCK_VALUES // values.shape[1], 1)
    return (slice(start, start + height) for start in range(0, len(values), height))


def gram(values: Stack) -> Floats:
    """Subjects x subjects: the products of their edges. Each edge is centred, which a model's intercept undoes."""
    products = np.zeros((values.shape[1],) * 2)
    for block in edge_blocks(values):
        centred = values[block].astype(np.float64)
        centred -= centred[:, :1].copy()  # so that a constant edge is exactly 0
        centred -= centred.mean(axis=1, keepdims=True)
        products += centred.T @ centred
    return products
