"""Normalised mutual information between series, from histograms."""

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.connectivity.scan import Estimate, Scan

ON_EDGE = 1e-9
"""A value this close to an edge, in bins, goes to the upper bin, so that rounding and units do not decide."""


def mi_time(scan: Scan, max_bins: int) -> Estimate:
    """(Hx + Hy - Hxy) / sqrt(Hx Hy), with the mean of the two series' bin counts, rounded up, on each one's range."""
    rows = scan.series.T.copy()
    rows -= rows.min(axis=1, keepdims=True)
    rows /= rows.max(axis=1, keepdims=True)
    ordered = np.sort(rows, axis=1)
    own = _freedman_diaconis(ordered, max_bins)
    tightest = (ordered[:, 255:] - ordered[:, :-255]).min(axis=1, initial=np.inf)
    counts = np.arange(rows.shape[1] + 1)
    n_log_n = counts * np.log(np.maximum(counts, 1))
    matrix = np.zeros((len(rows), len(rows)))
    for bins in np.unique((np.add.outer(np.unique(own), np.unique(own)) + 1) // 2):
        # Bytes count fastest. A cell overflows one only if both series can have 256 frames in one bin.
        crowded = np.count_nonzero(tightest * bins <= 1 + 2 * ON_EDGE) > 1
        joint = np.zeros((bins * bins + 3) // 4 * 4, np.uint32 if crowded else np.uint8)
        _fill_pairs(rows, own, bins, n_log_n, joint, matrix)
    return Estimate(np.clip(matrix + matrix.T, 0, 1))


def _freedman_diaconis(ordered: Floats, max_bins: int) -> Ints:
    """The bin count of each sorted row, whose range is 1."""
    frames = ordered.shape[1]
    places = frames * np.array([0.25, 0.75]) - 0.5  # Hazen's quartiles
    below = places.astype(np.int64)
    lower, upper = (ordered[:, below] + (ordered[:, below + 1] - ordered[:, below]) * (places - below)).T
    width = np.maximum(2 * (upper - lower) / np.cbrt(frames), 1 / max_bins)
    return np.maximum(np.ceil(1 / width - ON_EDGE), 2).astype(np.int64)


@kernel()
def _fill_pairs(
    rows: Floats, own: Ints, bins: int, n_log_n: Floats, joint: NDArray[np.unsignedinteger], matrix: Floats
) -> None:
    """Fill the upper triangle for the pairs that use `bins` bins.

    T times an entropy is T ln T less the sum of n ln n over the cells, so a table replaces every logarithm.
    A series is coded into bytes when a pair first needs it.
    """
    parcels, frames = rows.shape
    codes = np.empty((parcels, frames), np.uint8)
    entropies = np.zeros(parcels)
    cells = np.empty(frames, np.uint16)
    for i in range(parcels):
        for j in range(i + 1, parcels):
            if (own[i] + own[j] + 1) // 2 != bins:
                continue
            for parcel in (i, j):
                if entropies[parcel] == 0:
                    entropies[parcel] = _encode(rows[parcel], bins, n_log_n, codes[parcel])
            for frame in range(frames):
                cells[frame] = np.uint16(codes[i, frame]) * np.uint16(bins) + np.uint16(codes[j, frame])
            for frame in range(frames):
                joint[cells[frame]] += 1
            shared = entropies[i] + entropies[j] - n_log_n[frames] + _drain(joint, cells, n_log_n)
            matrix[i, j] = shared / np.sqrt(entropies[i] * entropies[j])


@kernel()
def _encode(row: Floats, bins: int, n_log_n: Floats, codes: NDArray[np.uint8]) -> float:
    """Write each frame's bin to `codes`, and return T times their entropy."""
    counts = np.zeros(bins, np.uint32)
    for frame in range(len(row)):
        codes[frame] = min(np.int32(row[frame] * bins + ON_EDGE), np.int32(bins - 1))
    for code in codes:
        counts[code] += np.uint32(1)
    entropy = n_log_n[len(row)]
    for count in counts:
        entropy -= n_log_n[count]
    return entropy


@kernel()
def _drain(joint: NDArray[np.unsignedinteger], cells: NDArray[np.uint16], n_log_n: Floats) -> float:
    """The sum of n ln n over a histogram, which is left empty. A sparse one is walked by its frames.

    Four scalar sums are faster than vector gathers. The histogram's length is a multiple of 4.
    """
    a = b = c = d = 0.0
    if len(joint) > 2 * len(cells):
        for cell in cells:
            a += n_log_n[joint[cell]]
            joint[cell] = 0
        return a
    for index in range(len(joint) // 4):
        start = np.uint64(4 * index)
        a += n_log_n[joint[start]]
        b += n_log_n[joint[start + np.uint64(1)]]
        c += n_log_n[joint[start + np.uint64(2)]]
        d += n_log_n[joint[start + np.uint64(3)]]
    joint[:] = 0
    return a + b + c + d
