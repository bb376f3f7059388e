"""Folders with every kind of file that a tool lists for its own tests, so that no real name is left untried.

The names follow `xcp_d/tests/data/test_*_outputs.txt`, and `.circleci/*_outputs.txt` of fMRIPrep and nibabies. A file
that fcverse has no business reading is empty.
"""

import json

import nibabel
import numpy as np
import pandas as pd
from nibabel.cifti2 import BrainModelAxis, ParcelsAxis, SeriesAxis

from fcverse.io.simulation.cohort import simulate_cohort
from fcverse.io.simulation.confounds import write_confounds
from plain.images import save_dlabel, save_dtseries, save_gifti, save_volume

COHORT = simulate_cohort(subjects=3, sessions=1, runs=2, parcels=6, frames=60)
POINTS = BrainModelAxis.from_surface(np.arange(3), 3, "CortexLeft") + BrainModelAxis.from_surface(
    np.arange(3), 3, "CortexRight"
)
LABELS = ["LH_Vis_1", "LH_Default_Temp_1", "LH_Cont_Par_1", "RH_Vis_1", "LH-Pu", "Cerebellar_Region1"]
CIFTI_LABELS = [f"7Networks_{label}" for label in LABELS[:4]] + LABELS[4:]
CENSORED = np.isin(np.arange(COHORT.frames), [5, 30])


def with_sidecars(*names):
    return [one for name in names for one in (name, name.partition(".")[0] + ".json")]


def volume_outputs(space):
    start = f"{space}_" if space else ""
    return with_sidecars(
        *(start + end for end in ("boldref.nii.gz", "desc-brain_mask.nii.gz", "desc-preproc_bold.nii.gz"))
    )


def surface_outputs(space):
    return with_sidecars(*(f"hemi-{side}_{space}_bold.func.gii" for side in "LR"))


MINIMAL = with_sidecars(
    "desc-hmc_boldref.nii.gz",
    "desc-coreg_boldref.nii.gz",
    "desc-brain_mask.nii.gz",
    "from-orig_to-boldref_mode-image_desc-hmc_xfm.txt",
    "from-boldref_to-T1w_mode-image_desc-coreg_xfm.txt",
)
RESAMPLING = MINIMAL + with_sidecars("desc-confounds_timeseries.tsv")
FMRIPREP_SURFACES = RESAMPLING + surface_outputs("space-fsaverage5") + surface_outputs("space-fsnative")
FMRIPREP_ALL = [
    *FMRIPREP_SURFACES,
    *with_sidecars("space-fsLR_den-91k_bold.dtseries.nii"),
    *(name for space in ("MNI152NLin2009cAsym", "MNI152NLin6Asym", "T1w") for name in volume_outputs(f"space-{space}")),
    "space-MNI152NLin2009cAsym_desc-aparcaseg_dseg.nii.gz",
]
NIBABIES = RESAMPLING + volume_outputs("") + volume_outputs("space-MNIInfant+1")


def xcpd_outputs(space, atlas, motion, cifti):
    """Of one run. `atlas` is the entity that names the atlas, and `motion` the name of the motion file."""
    start = f"{space}_{atlas}-4S6Parcels"
    tables = ("alff_bold", "reho_bold", "coverage_bold", "mean_timeseries", "pearsoncorrelation_relmat")
    names = [f"{motion}.tsv", "design.tsv", "outliers.tsv", *(f"{start}_stat-{table}.tsv" for table in tables)]
    names.append(f"{start}_stat-pearsoncorrelation_desc-26volumes_relmat.tsv")
    if cifti:
        dense = ("desc-denoised_bold.dtseries", "desc-denoisedSmoothed_bold.dtseries", "stat-alff_boldmap.dscalar")
        parcellated = ("coverage_boldmap.pscalar", "mean_timeseries.ptseries", "pearsoncorrelation_boldmap.pconn")
        names += [f"{space}_den-91k_{end}.nii" for end in dense]
        names += [f"{start}_den-91k_stat-{end}.nii" for end in parcellated]
    else:
        names += [f"{space}_desc-denoised_bold.nii.gz", f"{space}_stat-alff_boldmap.nii.gz"]
    return [*with_sidecars(*names), "desc-abcc_qc.hdf5", f"{space}_desc-linc_qc.tsv"]


XCPD = {
    "0.8, CIFTI": (
        xcpd_outputs("space-fsLR", "seg", "desc-filtered_motion", cifti=True),
        "atlases/atlas-4S6Parcels/atlas-4S6Parcels_dseg.tsv",
        "atlases/atlas-4S6Parcels/atlas-4S6Parcels_space-fsLR_den-91k_dseg.dlabel.nii",
    ),
    "0.8, infants": (
        xcpd_outputs("space-MNIInfant_cohort-1", "seg", "motion", cifti=False),
        "atlases/atlas-4S6Parcels/atlas-4S6Parcels_dseg.tsv",
        "atlases/atlas-4S6Parcels/atlas-4S6Parcels_space-MNIInfant_cohort-1_dseg.nii.gz",
    ),
    "26, CIFTI": (
        xcpd_outputs("space-fsLR", "atlas", "motion", cifti=True),
        "derivatives/atlases/tpl-fsLR/tpl-fsLR_atlas-4S6Parcels_den-91k_dseg.tsv",
        "derivatives/atlases/tpl-fsLR/tpl-fsLR_atlas-4S6Parcels_den-91k_dseg.dlabel.nii",
    ),
}
"""By release: the files of a run, the atlas's table, and the atlas."""


def write_runs(folder, endings, vertices=3):
    """Each run of the cohort, with a file for each of these ends of a name."""
    for scan in COHORT.scans():
        func = folder / f"sub-{scan.subject}" / "func"
        func.mkdir(parents=True, exist_ok=True)
        for ending in endings:
            _write(func / f"sub-{scan.subject}_task-rest_acq-PA_run-0{scan.run}_{ending}", scan, vertices)
    for name in ("dataset_description.json", "desc-aseg_dseg.tsv", "desc-aparcaseg_dseg.tsv"):
        (folder / name).write_text("{}" if name.endswith("json") else "index\tname\n0\tUnknown\n")
    return folder


def write_xcpd_release(folder, release):
    endings, table, atlas = XCPD[release]
    write_runs(folder, endings)
    (folder / table).parent.mkdir(parents=True)
    cortex = {"network_label": ["Vis", "Default", "Cont", "Vis"], "label_7network": CIFTI_LABELS[:4]}
    rows = pd.DataFrame({"index": range(1, 7), "label": LABELS}).join(pd.DataFrame(cortex))
    rows.to_csv(folder / table, sep="\t", index=False, na_rep="n/a")
    write_atlas(folder / atlas)
    return folder


def write_atlas(path):
    if path.name.endswith(".dlabel.nii"):
        return save_dlabel(path, np.arange(1, 7), POINTS, dict(enumerate(CIFTI_LABELS, start=1)))
    return save_volume(path, np.arange(1, 7).reshape(6, 1, 1))


def _write(path, scan, vertices):
    name, series = path.name, scan.series.astype(np.float32)
    parcels = ParcelsAxis.from_brain_models([(label, POINTS[at : at + 1]) for at, label in enumerate(CIFTI_LABELS)])
    if name.endswith(".json"):
        path.write_text(json.dumps({"RepetitionTime": COHORT.tr} if name.endswith("bold.json") else {}))
    elif name.endswith("confounds_timeseries.tsv"):
        write_confounds(path, scan.series, scan.motion, scan.tissue, COHORT.tr)
    elif name.endswith("desc-preproc_bold.nii.gz"):
        save_volume(path, series.T.reshape(6, 1, 1, -1))
    elif name.endswith("brain_mask.nii.gz"):
        save_volume(path, np.ones((6, 1, 1), int))
    elif name.endswith("91k_bold.dtseries.nii"):
        save_dtseries(path, series, POINTS, COHORT.tr)
    elif name.endswith(".func.gii"):
        half = series[:, :3] if "hemi-L" in name else series[:, 3:]
        save_gifti(path, np.pad(half, [(0, 0), (0, vertices - 3 if "fsaverage5" in name else 0)]))
    elif name.endswith(".ptseries.nii"):
        nibabel.Cifti2Image(series[~CENSORED], (SeriesAxis(0, COHORT.tr, (~CENSORED).sum()), parcels)).to_filename(path)
    elif name.endswith(".pconn.nii"):
        nibabel.Cifti2Image(np.corrcoef(series[~CENSORED].T), (parcels, parcels)).to_filename(path)
    elif name.endswith("pearsoncorrelation_relmat.tsv"):
        pd.DataFrame(np.corrcoef(series[~CENSORED].T), pd.Index(LABELS, name="Node"), LABELS).to_csv(path, sep="\t")
    else:
        _write_table(path, scan)


def _write_table(path, scan):
    motion = pd.DataFrame(scan.motion, columns=[f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"])
    tables = {
        "mean_timeseries.tsv": pd.DataFrame(scan.series[~CENSORED], columns=LABELS),
        "motion.tsv": motion.assign(framewise_displacement=np.nan_to_num(scan.fd)),
        "design.tsv": motion,
        "outliers.tsv": pd.DataFrame({"framewise_displacement": CENSORED.astype(int)}),
    }
    path.touch()
    for ending, table in tables.items():
        if path.name.endswith(ending):
            table.to_csv(path, sep="\t", index=False)
