"""From one connectivity matrix to one graph, by the steps that the workflow takes."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError
from fcverse.core.source import load
from fcverse.core.triangle import square, upper_triangle
from fcverse.methods.graphs.filters.registry import FILTERS, TRANSFORMS
from fcverse.methods.graphs.own import as_filter, as_transform

ROUNDING = 1e-6
"""How far a matrix may be from symmetric, or outside [-1, 1], as single precision leaves it."""


def build_graph(
    fc: ArrayLike,
    transform: str | Callable[..., Any],
    filter: str | Callable[..., Any],
    *,
    tr: float | None = None,
    **options: Any,
) -> Floats:
    """The N x N transformed weights of the edges that the filter keeps, and 0 elsewhere.

    `fc` is symmetric with values in [-1, 1]; its diagonal is ignored. `options` are the filter's, as in
    `build_graph(fc, "pos", "omst", objective="density")`. The transform may be a function from r to weights, and the
    filter one from weights to a mask, all N x N. Each gets `tr` if it has that argument. Raises InputError.
    """
    weighing = None if callable(transform) else TRANSFORMS.resolve(transform).entry
    level = None if callable(filter) else FILTERS.resolve(filter, **options)
    matrix = _checked(fc)
    n, r = len(matrix), upper_triangle(matrix)
    weights = load(weighing.function)(r) if weighing else as_transform(cast(Callable, transform))(r, tr=tr)
    if level is None:
        mask = as_filter(cast(Callable, filter))(weights, n, tr=tr, **options)
    else:
        ranked = weights if level.entry.takes_weights or not weighing else abs(r) if weighing.order == "absolute" else r
        mask = load(level.entry.function)(ranked, n, **level.options)
    return square(weights * mask, n)


def _checked(fc: ArrayLike) -> Floats:
    """A copy in float64 with a zero diagonal. Masked entries count as missing."""
    try:
        matrix: Any = np.ma.asarray(fc)
        if np.iscomplexobj(matrix):
            raise TypeError("it is complex")
        values = matrix.astype(np.float64).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"fc is not a matrix of real numbers ({error}). Pass an N x N array.") from None
    if values.ndim != 2 or values.shape[0] != values.shape[1] or len(values) < 2:
        raise InputError(
            f"fc has shape {values.shape}; expected a square matrix of at least 2 parcels. "
            "estimate_fc makes one from a frames x parcels series."
        )
    np.fill_diagonal(values, 0)
    if not (finite := np.isfinite(values)).all():
        i, j = np.argwhere(~finite)[0]
        raise InputError(
            f"fc[{i}, {j}] is {values[i, j]}; expected a finite number. Remove missing and constant parcels first."
        )
    if (outside := np.abs(values) > 1 + ROUNDING).any():
        i, j = np.argwhere(outside)[0]
        raise InputError(
            f"fc[{i}, {j}] is {values[i, j]:.7g}, outside [-1, 1]. Pass correlations, not covariances; "
            "numpy.tanh turns Fisher z back into r."
        )
    if (uneven := np.abs(values - values.T) > ROUNDING).any():
        i, j = np.argwhere(uneven)[0]
        raise InputError(
            f"fc is not symmetric: fc[{i}, {j}] is {values[i, j]:.7g} but fc[{j}, {i}] is {values[j, i]:.7g}. "
            "Graphs are undirected, so pass both triangles, alike."
        )
    return values
