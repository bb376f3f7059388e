"""Sums up a value per edge, of which there can be a million, in the few numbers that a figure needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import lgamma

import numpy as np

from fcverse.core.arrays import Floats, Ints

R_BINS = 80
"""Equal bins of r from -1 to 1."""
DISTANCE_BINS = 30


@dataclass(frozen=True)
class ByDistance:
    longest: float
    counts: Ints
    """Equal bins of distance from 0 to `longest` x bins of r."""
    mean_r: Floats
    mean_abs_r: Floats


def r_shares(r: Floats) -> Floats:
    """The share of the known correlations in each bin."""
    counts = np.bincount(_r_bin(r[np.isfinite(r)]), minlength=R_BINS)
    return counts / counts.sum()


def null_shares(df: Sequence[float]) -> Floats:
    """The same for unrelated variables, as the mean over acquisitions with these degrees of freedom.

    With r = sin(a), the density of a is proportional to cos(a)^(df - 1), which is smooth even where that of r is not.
    """
    bounds = np.arcsin(np.linspace(-1, 1, R_BINS + 1))
    widths = np.diff(bounds)
    angles = bounds[:-1, None] + widths[:, None] * (np.arange(50) + 0.5) / 50
    shares = [
        (np.cos(angles) ** (n - 1)).mean(axis=1) * widths * np.exp(lgamma((n + 1) / 2) - lgamma(n / 2)) for n in df
    ]
    return np.mean(shares, axis=0) / np.sqrt(np.pi)


def by_distance(r: Floats, xyz: Floats) -> ByDistance | None:
    """For r as acquisitions x edges. None if no two centroids are apart."""
    length = np.concatenate([np.linalg.norm(xyz[node + 1 :] - xyz[node], axis=1) for node in range(len(xyz))])
    known = np.isfinite(r) & np.isfinite(length)
    r, length = r[known], np.broadcast_to(length, known.shape)[known]
    if not length.any():
        return None
    far = np.minimum(length / length.max() * DISTANCE_BINS, DISTANCE_BINS - 1).astype(int)
    counts = np.bincount(far * R_BINS + _r_bin(r), minlength=DISTANCE_BINS * R_BINS).reshape(DISTANCE_BINS, R_BINS)
    with np.errstate(invalid="ignore"):
        signed, absolute = (np.bincount(far, x, DISTANCE_BINS) / counts.sum(axis=1) for x in (r, np.abs(r)))
    return ByDistance(float(length.max()), counts, signed, absolute)


def node_means(edges: Floats, n: int) -> Floats:
    """The mean of each node's known edges, from the rows of the upper triangle."""
    known = np.isfinite(edges)
    ends = np.concatenate([nodes[known] for nodes in np.triu_indices(n, 1)])
    with np.errstate(invalid="ignore"):
        return np.bincount(ends, np.tile(edges[known], 2), n) / np.bincount(ends, minlength=n)


def _r_bin(r: Floats) -> Ints:
    return np.clip((r + 1) * (R_BINS / 2), 0, R_BINS - 1).astype(int)
