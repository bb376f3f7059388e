"""Finds scans that are copies of each other, which would pass for a perfect retest."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fcverse.methods.signals.missing import blank_frames

FRAMES, PARCELS = 64, 16
COPY, SAME_SCAN = 0.98, 0.8
"""Sketches of two scans correlate near 0. Those of a copy pass the first mark, even in half precision, and those of
one scan that was processed twice pass the second."""
COPIED_MATRIX, FEWEST_EDGES = 0.997, 15
Sketch = NDArray[np.float32]


def sketch(series: NDArray[np.floating]) -> Sketch:
    """2 x values of unit length: some parcels' changes in the first frames, and in the last.

    Changes are scaled and clipped, so that units do not matter and no shared drift or spike makes two scans alike.
    With both ends, a copy is found that was trimmed at one.
    """
    frames = np.flatnonzero(~blank_frames(series))
    parcels = np.unique(np.linspace(0, series.shape[1] - 1, PARCELS).astype(int))
    ends = np.zeros((2, FRAMES, PARCELS), np.float32)
    for end, rows in zip(ends, (frames[: FRAMES + 1], frames[::-1][: FRAMES + 1]), strict=True):
        change = np.diff(series[np.ix_(rows, parcels)].astype(np.float64), axis=0)
        if len(change) >= 4:
            change -= np.sort(change, axis=0)[len(change) // 2]
            usual = np.sort(np.abs(change), axis=0)[3 * len(change) // 4]
            scaled = np.divide(change, usual, out=np.zeros_like(change), where=np.isfinite(change) & (usual > 0))
            end[: len(change), : len(parcels)] = scaled.clip(-1.5, 1.5)
    flat = ends.reshape(2, -1)
    return flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1)


def matrix_sketch(matrix: NDArray[np.floating]) -> Sketch:
    """1 x values: edges from all over a connectivity matrix."""
    edges = matrix[np.triu_indices(len(matrix), 1)]
    return np.nan_to_num(edges[None, :: -(-len(edges) // (FRAMES * PARCELS))]).astype(np.float32)


def copied_matrices(sketches: Sketch) -> Iterator[tuple[int, int, float]]:
    """As `find_copies`. All matrices are much alike, so what is compared is how each departs from their mean."""
    if sketches.shape[2] >= FEWEST_EDGES:
        own = sketches - sketches.sum(axis=0) / (len(sketches) + 1)
        yield from find_copies(own / np.maximum(np.linalg.norm(own, axis=2, keepdims=True), 1e-9), COPIED_MATRIX)


def find_copies(sketches: Sketch, least: float) -> Iterator[tuple[int, int, float]]:
    """Of scans x ends x values: each pair of scans that correlate above `least`, the later first, and by how much."""
    for start in range(0, len(sketches), 512):
        block, earlier = sketches[start : start + 512], sketches[: start + 512]
        alike = np.max([block[:, end] @ earlier[:, end].T for end in range(block.shape[1])], axis=0)
        for scan, row in enumerate(alike, start):
            for other in np.flatnonzero(row[:scan] > least)[:20].tolist():
                yield scan, other, float(row[other])
