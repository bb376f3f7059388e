"""A user's function as a transform, a filter or a metric. It works on N x N matrices, each its own copy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fcverse.core.arrays import Bools, Floats
from fcverse.core.errors import InputError
from fcverse.core.returned import call_own, name_of, numbers, symmetric_matrix
from fcverse.core.triangle import square, upper_triangle
from fcverse.methods.graphs.metrics.batch import GraphBatch


def as_transform(function: Callable[..., Any]) -> Callable[..., Floats]:
    """`function` maps r to weights, both N x N. The result maps one scan's pairs to their weights."""

    def transform(r: Floats, **options: Any) -> Floats:
        n = round((1 + (1 + 8 * len(r)) ** 0.5) / 2)
        weights = symmetric_matrix(function, call_own(function, square(r, n), **options), n)
        if weights.min() < 0:
            i, j = np.argwhere(weights < 0)[0]
            raise InputError(
                f"{name_of(function)} returned {weights[i, j]:.7g} at [{i}, {j}]; a weight cannot be negative. "
                "Return 0 for no edge."
            )
        return upper_triangle(weights)

    return transform


def as_filter(function: Callable[..., Any]) -> Callable[..., Bools]:
    """`function` maps N x N weights to an N x N mask of the edges to keep."""

    def choose(weights: Floats, n: int, **options: Any) -> Bools:
        mask = symmetric_matrix(function, call_own(function, square(weights, n), **options), n)
        if (other := (mask != 0) & (mask != 1)).any():
            i, j = np.argwhere(other)[0]
            raise InputError(
                f"{name_of(function)} returned {mask[i, j]:.7g} at [{i}, {j}]; a filter returns a mask, which is true "
                "for the edges to keep and false for the others."
            )
        return upper_triangle(mask) == 1

    return choose


def as_metric(function: Callable[..., Any]) -> Callable[..., Floats]:
    """`function` maps N x N weights to a number, or to one for each node, with NaN for a value that does not exist.

    It never sees a graph with no edge. If the batch holds no other, it is shown a complete graph, to learn the shape.
    """

    def measure(graphs: GraphBatch, **options: Any) -> Floats:
        n = graphs.n_nodes
        shapes, expected = [(), (n,)], f"a number, or {n} numbers with one for each node, alike for all graphs"

        def measured(weights: Floats, tr: float | None) -> Floats:
            value = numbers(function, call_own(function, weights, tr=tr, **options), shapes, expected)
            shapes[:] = [value.shape]
            return value

        found = {g: measured(graphs.matrix(g), graphs.trs[g]) for g in np.flatnonzero(~graphs.empty).tolist()}
        if any(np.isinf(value).any() for value in found.values()):
            raise InputError(f"{name_of(function)} returned an infinite value. Return NaN where there is no value.")
        missing = np.full(shapes[0] if found else measured(1 - np.eye(n), graphs.trs[0]).shape, np.nan)
        return np.array([found.get(g, missing) for g in range(len(graphs))])

    return measure
