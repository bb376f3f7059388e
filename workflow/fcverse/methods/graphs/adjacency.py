"""A graph as lists of neighbours, which is what the compiled kernels read."""

from typing import NamedTuple

import numpy as np

from fcverse.core.arrays import Floats, Ints


class Adjacency(NamedTuple):
    """Node i's neighbours are `neighbours[starts[i] : starts[i + 1]]`, ascending. Each edge stands at both ends."""

    starts: Ints
    neighbours: Ints
    values: Floats


def adjacency(matrix: Floats, absent: float = 0.0) -> Adjacency:
    """The entries of a symmetric matrix that are off its diagonal and differ from `absent`."""
    n = len(matrix)
    present = matrix != absent
    np.fill_diagonal(present, False)
    places = np.flatnonzero(present)
    starts = np.searchsorted(places, np.arange(n + 1) * n)
    neighbours = places - np.repeat(np.arange(n) * n, np.diff(starts))
    return Adjacency(starts, neighbours, matrix.take(places).astype(np.float64, copy=False))
