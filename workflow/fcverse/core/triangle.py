"""Between a symmetric matrix and its pairs, in the order of `numpy.triu_indices(n, 1)`."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Bools, Floats


def square(values: NDArray[Any], n: int) -> NDArray[Any]:
    """The symmetric matrix with this upper triangle and a zero diagonal."""
    matrix = np.zeros((n, n), values.dtype)
    matrix[_upper(n)] = matrix.T[_upper(n)] = values
    return matrix


def upper_triangle(matrix: Floats) -> Floats:
    """A matrix's value at each pair."""
    return matrix[_upper(len(matrix))]


@lru_cache(maxsize=1)
def _upper(n: int) -> Bools:
    return ~np.tri(n, dtype=np.bool_)
