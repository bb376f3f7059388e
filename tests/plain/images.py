"""Small images and atlases for tests."""

import nibabel
import numpy as np
from nibabel.cifti2 import LabelAxis, SeriesAxis

from fcverse.io.atlases.options import AtlasSource
from fcverse.io.atlases.resolve import atlas_parcels, resolve_atlas

GRID = np.diag([2.0, 2.0, 2.0, 1.0])


def resolved(base, *specs, kind="nifti", scans=()):
    return resolve_atlas([AtlasSource.model_validate(spec) for spec in specs], base, kind, scans)


def save_volume(path, values, affine=GRID, tr=None):
    image = nibabel.Nifti1Image(values.astype(np.int16) if values.dtype.kind in "ib" else values, affine)
    if tr is not None:
        image.header["pixdim"][4] = tr
    image.to_filename(path)
    return path


def save_dlabel(path, labels, points, names):
    table = {index: (name, (0, 0, 0, 1)) for index, name in {0: "???", **names}.items()}
    nibabel.Cifti2Image(np.array([labels], np.float32), (LabelAxis(["map"], table), points)).to_filename(path)
    return path


def save_dtseries(path, values, points, tr=0.72):
    nibabel.Cifti2Image(values, (SeriesAxis(0, tr, len(values)), points)).to_filename(path)
    return path


def save_gifti(path, values, structure=None):
    """Frames x vertices, with an array for each frame, as fMRIPrep writes them."""
    arrays = [nibabel.gifti.GiftiDataArray(frame.astype(np.float32), "NIFTI_INTENT_TIME_SERIES") for frame in values]
    meta = nibabel.gifti.GiftiMetaData({"AnatomicalStructurePrimary": structure} if structure else {})
    nibabel.GiftiImage(darrays=arrays, meta=meta).to_filename(path)
    return path


def save_annot(path, labels, names):
    """Label 0 is the medial wall, and the others count the names from 1."""
    colours = np.array([[1 + row % 250, 1 + row // 250, 1, 0] for row in range(len(names) + 1)])
    nibabel.freesurfer.write_annot(
        path, np.array(labels), colours, ["Background+FreeSurfer_Defined_Medial_Wall", *names]
    )
    return path


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(1000, 10, shape).astype(np.float32)


def parcel_lists(parts):
    """The parcels of a resolved atlas as a list for each column, with None for what is unknown."""
    table = atlas_parcels(parts).astype(object)
    return table.where(table.notna(), None).to_dict("list")
