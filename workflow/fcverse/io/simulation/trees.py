"""Writes a simulated cohort as the folders of fMRIPrep and of the HCP, with tiny images and their atlas.

Each parcel has two points, which differ from its series by equal and opposite amounts. The atlas's table holds the
cohort's centroids, since the images are far too small to have an anatomy.
"""

import json
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.cifti2 import BrainModelAxis, LabelAxis, SeriesAxis

from fcverse.core.errors import InputError
from fcverse.io.simulation.cohort import SimulatedCohort, SimulatedScan
from fcverse.io.simulation.confounds import write_confounds
from fcverse.io.simulation.files import label_as_simulated, write_table
from fcverse.io.simulation.motion import relative_rms

AFFINE = np.diag([2.0, 2.0, 2.0, 1.0])
ATLAS = "atlases/atlas-simulated_dseg"


def write_fmriprep(cohort: SimulatedCohort, folder: Path, cifti: bool = False) -> None:
    """NIfTI images with brain masks, or CIFTI images; with sidecars and confounds."""
    _write_root(cohort, folder, cifti)
    for scan in cohort.scans():
        func = folder / f"sub-{scan.subject}" / f"ses-{scan.session}" / "func"
        func.mkdir(parents=True, exist_ok=True)
        stem = f"sub-{scan.subject}_ses-{scan.session}_task-rest_run-{scan.run}"
        write_confounds(
            func / f"{stem}_desc-confounds_timeseries.tsv", scan.series, scan.motion, scan.tissue, cohort.tr
        )
        if cifti:
            bold = f"{stem}_space-fsLR_den-91k_bold"
            _dtseries(cohort, scan).to_filename(func / f"{bold}.dtseries.nii")
        else:
            bold = f"{stem}_space-MNI152NLin6Asym_res-2_desc-preproc_bold"
            image = _volume(_points(scan))
            image.header.set_zooms((2, 2, 2, cohort.tr))
            image.to_filename(func / f"{bold}.nii.gz")
            mask = _volume(np.ones(2 * cohort.parcels, np.uint8))
            mask.to_filename(func / f"{bold.replace('preproc_bold', 'brain_mask')}.nii.gz")
        (func / f"{bold}.json").write_text(json.dumps({"RepetitionTime": cohort.tr}), encoding="utf-8")


def write_hcp(cohort: SimulatedCohort, folder: Path, retest: Path | None = None) -> None:
    """Sessions 1 and 2 are REST1 and REST2, and runs 1 and 2 are LR and RL. Sessions 3 and 4 go to the retest tree."""
    trees = [folder, retest] if retest else [folder]
    if cohort.runs > 2 or cohort.sessions > 2 * len(trees):
        raise InputError("an HCP tree holds two sessions of two runs. Give a retest folder for two more sessions.")
    for tree in trees:
        _write_root(cohort, tree, cifti=True)
    for scan in cohort.scans():
        visit, day = divmod(int(scan.session) - 1, 2)
        name = f"rfMRI_REST{day + 1}_{('LR', 'RL')[int(scan.run) - 1]}"
        run = trees[visit] / scan.subject / "MNINonLinear" / "Results" / name
        run.mkdir(parents=True, exist_ok=True)
        _dtseries(cohort, scan).to_filename(run / f"{name}_Atlas_MSMAll.dtseries.nii")
        motion = np.column_stack([scan.motion[:, :3], np.degrees(scan.motion[:, 3:])])
        changes = np.diff(motion, axis=0, prepend=motion[:1])
        np.savetxt(run / "Movement_Regressors.txt", np.column_stack([motion, changes]), fmt="%14.10f")
        np.savetxt(run / "Movement_RelativeRMS.txt", np.nan_to_num(relative_rms(scan.motion)), fmt="%.10f")


def _write_root(cohort: SimulatedCohort, folder: Path, cifti: bool) -> None:
    (folder / ATLAS).parent.mkdir(parents=True, exist_ok=True)
    label_as_simulated(folder, repr(cohort))
    write_table(folder / "participants.tsv", cohort.participant_table())
    parcels = cohort.parcel_table()
    write_table(folder / f"{ATLAS}.tsv", parcels)
    labels = np.tile(np.arange(1, cohort.parcels + 1, dtype=np.int16), 2)
    if cifti:
        names = {0: "???"} | dict(enumerate(parcels["name"], start=1))
        maps = LabelAxis(["simulated"], {index: (name, (0.5, 0.5, 0.5, 1)) for index, name in names.items()})
        nibabel.Cifti2Image(labels[None], (maps, _grayordinates(cohort))).to_filename(folder / f"{ATLAS}.dlabel.nii")
    else:
        _volume(labels).to_filename(folder / f"{ATLAS}.nii.gz")


def _points(scan: SimulatedScan) -> Any:
    """Points x frames: all parcels once, and then again."""
    local = np.sin(np.arange(len(scan.series)), dtype=np.float32)
    return np.concatenate([scan.series.T + local, scan.series.T - local])


def _volume(points: Any) -> Any:
    """A slab of parcels x 2 x 1 voxels, in a margin of zeros."""
    slab = points.reshape(len(points) // 2, 2, 1, *points.shape[1:], order="F")
    image = nibabel.Nifti1Image(np.pad(slab, [(1, 1)] * 3 + [(0, 0)] * (slab.ndim - 3)), AFFINE)
    image.header.set_xyzt_units("mm", "sec")
    return image


def _dtseries(cohort: SimulatedCohort, scan: SimulatedScan) -> Any:
    return nibabel.Cifti2Image(_points(scan).T, (SeriesAxis(0, cohort.tr, cohort.frames), _grayordinates(cohort)))


def _grayordinates(cohort: SimulatedCohort) -> Any:
    """Every other vertex of two small meshes, and then some voxels."""
    vertices = 2 * np.arange(cohort.parcels * 5 // 6)
    left, right = (
        BrainModelAxis.from_surface(vertices, 2 * cohort.parcels, f"Cortex{side}") for side in ("Left", "Right")
    )
    voxels = np.ones((2 * (cohort.parcels - len(vertices)), 1, 1), dtype=bool)
    return left + right + BrainModelAxis.from_mask(voxels, "ThalamusLeft", AFFINE)
