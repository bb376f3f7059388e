"""Puts an atlas's parcels in another order, given the same parcels in both orders on one grid."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fcverse.core.errors import InputError
from fcverse.io.atlases.formats import read_volume
from fcverse.io.atlases.layout import AtlasLayout

LEAST_SHARED = 0.5
"""Two labels are one parcel if they share more than this of the voxels of each."""


def reordered(volume: Path, before: Path, after: Path) -> AtlasLayout:
    """`volume` is numbered like `before`, in any template. Each parcel gets the label that it has in `after`."""
    layout, new_labels = read_volume(volume), _new_labels(before, after)
    assert layout.volume is not None
    labels, places = np.unique(layout.volume, return_inverse=True)
    if unmatched := [label for label in labels.tolist() if label and label not in new_labels]:
        raise InputError(
            f"{volume}: parcel {unmatched[0]} is not one parcel of both {before.name} and {after.name}. Delete the "
            "three files to download them again."
        )
    renumbered = np.array([new_labels.get(label, 0) for label in labels.tolist()], np.int32)
    return replace(layout, volume=renumbered[places])


def _new_labels(before: Path, after: Path) -> dict[int, int]:
    old, new = read_volume(before).volume, read_volume(after).volume
    assert old is not None and new is not None
    if old.shape != new.shape:
        return {}
    both = (old > 0) & (new > 0)
    old, new = old[both].astype(np.int64), new[both].astype(np.int64)
    old_sizes, new_sizes = np.bincount(old), np.bincount(new)
    pairs, shared = np.unique(old * len(new_sizes) + new, return_counts=True)
    old_labels, new_labels = np.divmod(pairs, len(new_sizes))
    same = shared > LEAST_SHARED * np.maximum(old_sizes[old_labels], new_sizes[new_labels])
    return dict(zip(old_labels[same].tolist(), new_labels[same].tolist(), strict=True))
