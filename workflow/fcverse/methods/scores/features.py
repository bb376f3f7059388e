"""Work on a scans x features matrix, in which a feature is an edge, a node or a global metric."""

from collections.abc import Iterator

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints

PerFeature = dict[str, np.ndarray]
"""Named results whose last axis runs over features."""


def by_pattern(values: Floats) -> Iterator[tuple[Bools, Ints | slice]]:
    """(scans, features) for each set of features that have values in the same scans, the largest set first."""
    known = np.isfinite(values)
    if (known == known[:, :1]).all():
        yield known[:, 0], slice(None)
        return
    _, first, pattern, size = np.unique(
        np.packbits(known, axis=0), axis=1, return_index=True, return_inverse=True, return_counts=True
    )
    for number in np.argsort(-size, kind="stable"):
        yield known[:, first[number]], np.flatnonzero(pattern == number)


def slices(count: int, height: int) -> Iterator[slice]:
    """Runs of columns so narrow that a matrix of this height stays in the processor's cache."""
    width = max(64, 2**16 // max(height, 1))
    return (slice(start, start + width) for start in range(0, count, width))


def known_mean(values: np.ndarray, axis: int = -1) -> Floats:
    """The mean of the finite values, and NaN where there is none."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.sum(values, axis=axis, where=known, dtype=np.float64) / known.sum(axis=axis)
