"""Reads the still volume and the label image of the motion-only control."""

from collections.abc import Sequence
from pathlib import Path

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError
from fcverse.methods.prediction.motion_only import StillHead

MAX_VOXELS = 20_000_000


def read_still_head(volume_path: Path, atlas_path: Path, labels: Sequence[int] | None, count: int | None) -> StillHead:
    """`labels` is each column's value in the atlas; without it, the atlas's values in rising order."""
    volume, affine = _read(volume_path)
    atlas, atlas_affine = _read(atlas_path)
    present = np.unique(atlas[atlas != 0])
    if (present != np.round(present)).any():
        raise InputError(f"{atlas_path}: holds fractions, so it is not a label image.")
    wanted = present if labels is None else np.array(labels, float)
    if count is not None and len(wanted) != count:
        raise InputError(f"{atlas_path}: has {len(wanted)} labels, but the series have {count} parcels.")
    if (absent := np.setdiff1d(wanted, present)).size or not present.size:
        raise InputError(
            f"{atlas_path}: has no voxel with label {absent[0] if absent.size else 1:g}. Is it this parcellation's?"
        )
    voxels = np.argwhere(np.isin(atlas, wanted))
    order = np.argsort(wanted)
    parcels = order[np.searchsorted(wanted, atlas[tuple(voxels.T)], sorter=order)]
    to_volume = np.linalg.inv(affine) @ atlas_affine
    points = voxels @ to_volume[:3, :3].T + to_volume[:3, 3]
    if ((points < -0.5) | (points > np.array(volume.shape) - 0.5)).any(axis=1).mean() > 0.1:
        raise InputError(f"{atlas_path}: over a tenth of it lies outside {volume_path.name}. Give both in one space.")
    if np.ptp(volume) == 0:
        raise InputError(f"{volume_path}: is uniform, so moving it changes nothing. Give an image of a head.")
    return StillHead(volume, affine, np.ascontiguousarray(points), parcels)


def _read(path: Path) -> tuple[Floats, Floats]:
    try:
        image = nibabel.load(path)
        if not isinstance(image, nibabel.Nifti1Pair) or len(image.shape) not in (3, 4):
            raise InputError(f"{path}: a 3D or 4D NIfTI image is needed.")
        if np.prod(image.shape[:3]) > MAX_VOXELS:
            raise InputError(f"{path}: has more than {MAX_VOXELS:,} voxels. Resample it to the scans' resolution.")
        values = image.dataobj[..., 0] if len(image.shape) == 4 else image.dataobj
        return np.nan_to_num(np.asarray(values).astype(np.float64, order="C")), np.array(image.affine)
    except (OSError, EOFError, ImageFileError) as error:
        raise InputError(f"{path}: cannot be read as NIfTI ({error}).") from None
