"""Sums a smooth function over all frames from its values at a few times."""

from functools import lru_cache
from itertools import pairwise
from math import ceil

import numpy as np

from fcverse.core.arrays import Floats

PANEL_NODES = 96
SPARE_NODES = 4
MAP_ERROR = 1e-3


def frame_rule(frames: int, density: float) -> tuple[Floats, Floats]:
    """Times and positive weights that stand for frames 0 to `frames` - 1, with about `density` times a frame.

    At a density of 1 or more they are the frames themselves.
    """
    edges = np.linspace(0, frames, ceil(frames * min(density, 1) / PANEL_NODES) + 1).round().astype(int).tolist()
    times, weights = [], []
    for start, stop in pairwise(edges):
        offsets, shares = _gauss(stop - start, min(ceil((stop - start) * density) + SPARE_NODES, stop - start))
        times.append(start + offsets)
        weights.append(shares)
    return np.concatenate(times), np.concatenate(weights)


@lru_cache(maxsize=4096)
def _gauss(frames: int, nodes: int) -> tuple[Floats, Floats]:
    """Gauss's rule for a sum over frames, in the variable u = sin(angle x time), with time scaled to [-1, 1].

    A rule in time itself crowds the ends and leaves the middle pi / 2 times too sparse. The sine (Kosloff and
    Tal-Ezer's map) evens that out, as far as `MAP_ERROR` allows. The nodes are the eigenvalues of multiplication by u
    among the polynomials of degree under `nodes`, and the weights come from its eigenvectors (Golub and Welsch).
    """
    if nodes == frames:
        return np.arange(float(frames)), np.ones(frames)
    angle = np.arcsin(1 / np.cosh(np.log(MAP_ERROR) / (2 * nodes)))
    mapped = np.sin(angle * np.linspace(-1, 1, frames))
    basis = np.linalg.qr(np.polynomial.chebyshev.chebvander(mapped / mapped[-1], nodes - 1))[0]
    roots, vectors = np.linalg.eigh((basis.T * mapped) @ basis)
    return (np.arcsin(roots) / angle + 1) * (frames - 1) / 2, frames * vectors[0] ** 2
