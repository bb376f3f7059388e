"""The transforms of Jiang et al. 2023, from connectivity r to edge weight. Elementwise; a zero weight is no edge."""

import numpy as np

from fcverse.core.arrays import Floats

LARGEST_R = 1 - 1e-7
"""r is held within this of zero, so that every weight and length is finite."""


def positive(r: Floats) -> Floats:
    """max(z, 0), with z = atanh r."""
    return np.arctanh(_held(r, 0.0))


def absolute(r: Floats) -> Floats:
    """|z|, with z = atanh r."""
    return np.arctanh(_held(np.abs(r), 0.0))


def exponential(r: Floats) -> Floats:
    """e^z, with z = atanh r, which is sqrt((1 + r) / (1 - r))."""
    r = _held(r, -LARGEST_R)
    return np.sqrt((1 + r) / (1 - r))


def inverse_distance(r: Floats) -> Floats:
    """sqrt(2 / (1 - r)): up to a constant, the inverse of the distance between two standardised series."""
    return np.sqrt(2 / (1 - _held(r, -LARGEST_R)))


def signed(r: Floats) -> Floats:
    """What a filter that only ranks is given under a transform of that order."""
    return r


def magnitude(r: Floats) -> Floats:
    """The same under `abs`."""
    return np.abs(r)


def _held(r: Floats, least: float) -> Floats:
    return np.clip(np.asarray(r, dtype=np.float64), least, LARGEST_R)
