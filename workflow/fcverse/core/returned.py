"""Calls a user's function on arrays, and says what is wrong with what it returns."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError

ROUNDING = 1e-6
"""How far a matrix may be from symmetric, as a share of its largest entry. Single precision leaves less."""


def name_of(function: Callable[..., Any]) -> str:
    """The function's own name, also through `functools.partial`."""
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)


def call_own(function: Callable[..., Any], *arrays: Any, tr: float | None = None, **options: Any) -> Any:
    """The function gets `tr` only if it has that argument."""
    argument = None
    with suppress(ValueError):  # some compiled functions have no signature
        argument = inspect.signature(function).parameters.get("tr")
    if argument and tr is not None and np.isfinite(tr):
        options["tr"] = tr
    elif argument and argument.default is argument.empty:
        raise InputError(f"{name_of(function)} needs `tr`, the seconds between frames, and no single TR is known.")
    return function(*arrays, **options)


def numbers(function: Callable[..., Any], found: Any, shapes: list[tuple[int, ...]], expected: str) -> Floats:
    """What the function returned, as a new array of floats with one of these shapes. Masked entries become NaN."""
    try:
        array = np.ma.filled(np.ma.asarray(found).astype(np.float64, casting="same_kind"), np.nan)
    except (TypeError, ValueError):
        raise InputError(f"{name_of(function)} returned {found!r:.60}; it must return {expected}.") from None
    if array.shape not in shapes:
        raise InputError(f"{name_of(function)} returned the shape {array.shape}; it must return {expected}.")
    return np.asarray(array)


def symmetric_matrix(function: Callable[..., Any], found: Any, n: int) -> Floats:
    """What the function returned, if that is n x n, symmetric and finite. Its diagonal is ignored, and set to 0."""
    matrix = numbers(function, found, [(n, n)], f"a {n} x {n} matrix of real numbers, with a row for each parcel")
    np.fill_diagonal(matrix, 0)
    if not (finite := np.isfinite(matrix)).all():
        i, j = np.argwhere(~finite)[0]
        raise InputError(f"{name_of(function)} returned {matrix[i, j]} at [{i}, {j}]; every pair needs a finite value.")
    if (uneven := np.abs(matrix - matrix.T) > ROUNDING * np.abs(matrix).max()).any():
        i, j = np.argwhere(uneven)[0]
        raise InputError(
            f"{name_of(function)} returned {matrix[i, j]:.7g} at [{i}, {j}] but {matrix[j, i]:.7g} at [{j}, {i}]. "
            "Networks are undirected, so return a symmetric matrix."
        )
    return matrix
