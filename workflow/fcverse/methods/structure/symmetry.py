"""Makes a full, triangular or asymmetric matrix undirected."""

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError
from fcverse.core.triangle import upper_triangle


def is_triangular(matrix: Floats) -> bool:
    """Whether all on one side of the diagonal is 0 or missing."""
    return not all(np.nan_to_num(upper_triangle(side)).any() for side in (matrix, matrix.T))


def mirrored(matrix: Floats) -> Floats:
    """A triangular matrix with its empty side filled from the other."""
    upper = np.triu(matrix if np.nan_to_num(upper_triangle(matrix)).any() else matrix.T, 1)
    return upper + upper.T


def undirected(matrix: Floats, name: str, parcels: list[str] | None = None) -> tuple[Floats, str]:
    """The weight of each pair, and the form that the matrix had. `parcels` names the rows, for errors."""
    if triangular := is_triangular(matrix):
        matrix = mirrored(matrix)
    if len(gaps := np.argwhere(~np.isfinite(matrix) & ~np.eye(len(matrix), dtype=bool))):
        row, column = (repr(parcels[index]) if parcels else f"parcel {index + 1}" for index in gaps[0])
        raise InputError(
            f"{name}: the weight from {row} to {column} is missing or infinite, one of {len(gaps)} such. "
            "Write 0 for no connection, or leave those parcels out."
        )
    upper, lower = upper_triangle(matrix), upper_triangle(matrix.T)
    form = "triangular" if triangular else "symmetric" if np.allclose(upper, lower, atol=0) else "asymmetric"
    return (upper + lower) / 2, form
