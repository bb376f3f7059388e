"""Finds scans that are copies of each other, which would pass for a perfect retest."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fcverse.methods.signals.missing import blank_frames

FRAMES, PARCELS = 64, 16
ALIKE = 0.98
"""Two scans' sketches correlate near 0, and a copy's with its original's near 1, even in half precision."""
Sketch = NDArray[np.float32]


def sketch(series: NDArray[np.floating]) -> Sketch:
    """2 x values of unit length: the ranks of some parcels' changes in the first frames, and in the last.

    Ranks of changes are the same in any format, scale or offset, and no shared drift makes two scans alike. With both
    ends, a copy is found that was trimmed at one.
    """
    frames = np.flatnonzero(~blank_frames(series))
    parcels = np.unique(np.linspace(0, series.shape[1] - 1, PARCELS).astype(int))
    ends = np.zeros((2, FRAMES, PARCELS), np.float32)
    for end, rows in zip(ends, (frames[: FRAMES + 1], frames[::-1][: FRAMES + 1]), strict=True):
        change = np.diff(series[np.ix_(rows, parcels)].astype(np.float64), axis=0)
        # Ties count for nothing, so a constant or missing parcel adds nothing.
        end[: len(change), : len(parcels)] = (change[:, None] > change).sum(1) - (change[:, None] < change).sum(1)
    flat = ends.reshape(2, -1)
    return flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1)


def find_copies(sketches: Sketch, alike: float = ALIKE) -> Iterator[tuple[int, int]]:
    """Of scans x ends x values, each scan that copies an earlier one, with the first that it copies."""
    for start in range(0, len(sketches), 512):
        block = sketches[start : start + 512]
        same = np.any([block[:, end] @ sketches[: start + 512, end].T > alike for end in range(block.shape[1])], axis=0)
        for scan, first in enumerate(same.argmax(axis=1).tolist(), start):
            if first < scan and same[scan - start, first]:
                yield scan, first
