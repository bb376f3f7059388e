"""A simulated cohort in the layouts of the tools that write series, and as the ABIDE host serves it."""

import json

import numpy as np
import pandas as pd
import yaml

from fcverse.io.derivatives.init import init_study
from fcverse.io.simulation.cohort import simulate_cohort

COHORT = simulate_cohort(subjects=6, sessions=2, runs=1, parcels=8, frames=80)
NAMES = COHORT.parcel_table()["name"].tolist()


def _scans(folder, below=""):
    for scan in COHORT.scans():
        func = folder / f"sub-{scan.subject}" / f"ses-{scan.session}" / "func" / below
        func.mkdir(parents=True, exist_ok=True)
        yield scan, f"{func}/sub-{scan.subject}_ses-{scan.session}_task-rest"


def _table(path, values, header):
    pd.DataFrame(values).to_csv(path, sep="\t", index=False, header=header, na_rep="n/a")


def _json(path, **content):
    with open(path, "w") as file:  # noqa: PTH123
        json.dump(content, file)


def write_xcpd(folder, model="36P", name="seg-Sim_stat-mean", drops_censored=True, hashed="", motion="motion"):
    """With no `model`, the sidecars of 0.10 and later, and a design file. `hashed` gives the multiverse layout."""
    (folder / "atlases" / "atlas-Sim").mkdir(parents=True, exist_ok=True)
    _table(folder / "atlases" / "atlas-Sim" / "atlas-Sim_dseg.tsv", list(enumerate(NAMES, 1)), ["index", "label"])
    tag = f"_hash-{hashed}" * bool(hashed)

    def tagged(columns):
        return [column + tag for column in columns]

    for scan, stem in _scans(folder):
        censored, run = np.isin(np.arange(COHORT.frames), [5, 30]), f"{stem}_run-1{tag}"
        series = scan.series[~censored] if drops_censored else scan.series
        _table(f"{run}_space-fsLR_{name}_timeseries.tsv", series, tagged(NAMES))
        _table(f"{stem}{tag}_space-fsLR_{name}_timeseries.tsv", series, tagged(NAMES))
        matrix = pd.DataFrame(np.corrcoef(series.T), pd.Index(NAMES, name="Node"), NAMES)
        for part in ("", "_desc-50volumes"):
            matrix.to_csv(f"{run}_space-fsLR_seg-Sim_stat-pearsoncorrelation{part}_relmat.tsv", sep="\t")
        _table(f"{run}_outliers.tsv", censored * 1, tagged(["framewise_displacement"]))
        columns = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
        values = np.column_stack([scan.motion, np.nan_to_num(scan.fd)])
        _table(f"{run}_{motion}.tsv", values, tagged([*columns, "framewise_displacement"]))
        if not model:
            _table(f"{run}_design.tsv", np.ones((2, 9)), tagged([*columns, "global_signal", "outlier1", "outlier2"]))
        about = {"NuisanceParameters": model} if model else {}
        _json(f"{run}_space-fsLR_den-91k_desc-denoised_bold.json", RepetitionTime=2, **about)


def write_halfpipe(folder):
    for scan, stem in _scans(folder, "task-rest"):
        for feature, series in (("simple", scan.series), ("gsr", scan.series - scan.series.mean(axis=1)[:, None])):
            _table(f"{stem}_feature-{feature}_atlas-sim_timeseries.tsv", series, False)
            _table(f"{stem}_feature-{feature}_atlas-sim_desc-correlation_matrix.tsv", np.corrcoef(series.T), False)
            about = {"RepetitionTime": 2.0, "SamplingFrequency": 2.0, "FDMean": scan.mean_fd}
            removed = ["(trans|rot)_[xyz]", "cosine[0-9]+", "motion_outlier[0-9]+"] + ["global_signal"] * (
                feature == "gsr"
            )
            about["Setting"] = {"ConfoundsRemoval": removed}
            _json(f"{stem}_feature-{feature}_atlas-sim_timeseries.json", **about)


def write_giga_connectome(folder):
    for scan, stem in _scans(folder):
        for strategy, cut in (("Simple", 0), ("Scrubbing.2", 4)):
            _table(f"{stem}_seg-Sim8_desc-denoise{strategy}_timeseries.tsv", scan.series[cut:], True)
            about = {"MeanFramewiseDisplacement": scan.mean_fd, "NumberOfVolumesDiscardedByMotionScrubbing": cut}
            about["ConfoundRegressors"] = ["cosine00", "rot_x", "rot_x_power2", "csf"]
            about["ICAAROMANoiseComponents"] = [f"aroma_motion_0{number}" for number in (1, 2, 5)]
            _json(f"{stem}_desc-denoise{strategy}_timeseries.json", SamplingFrequency=0.5, **about)


def write_giga_connectome_05(folder):
    for scan, stem in _scans(folder):
        _json(f"{stem}_atlas-Sim_timeseries.json", SamplingFrequency=0.5)
        for desc in ("8Parcels7NetworksSimple", "8Parcels7NetworksScrubbing.2+gsr", "8Parcels7NetworksMine"):
            _table(f"{stem}_atlas-Sim_desc-{desc}_timeseries.tsv", scan.series, True)
            _table(f"{stem}_atlas-Sim_meas-PearsonCorrelation_desc-{desc}_relmat.tsv", np.corrcoef(scan.series.T), True)


def abide_files():
    """Twelve subjects of two sites, of whom the raters failed the last, and one more who has no files."""
    people, files = [{"SUB_ID": 50000, "SITE_ID": "PITT", "FILE_ID": "no_filename"}], {}
    for number, scan in enumerate(COHORT.scans(), start=1):
        site = "PITT" if number <= 6 else "MAX_MUN"
        person = {"SUB_ID": 50000 + number, "SITE_ID": site, "FILE_ID": f"{site.title()}_00{50000 + number}"}
        person |= {
            "AGE_AT_SCAN": 10 + number * 7 % 13,
            "SEX": 1 + number % 2,
            "DX_GROUP": 1,
            "func_mean_fd": scan.mean_fd,
        }
        raters = ["qc_rater_1", *(f"qc_{kind}_rater_{rater}" for kind in ("anat", "func") for rater in (2, 3))]
        people.append(person | dict.fromkeys(raters, "OK" if number < 12 else "fail"))
        for cut, variant in enumerate(("filt_global", "filt_noglobal", "nofilt_global", "nofilt_noglobal")):
            header = [f"#{2001 + 100 * parcel}" for parcel in range(COHORT.parcels)]
            text = pd.DataFrame(scan.series[cut:]).to_csv(sep="\t", index=False, header=header)
            files[f"/Outputs/cpac/{variant}/rois_aal/{person['FILE_ID']}_rois_aal.1D"] = text.encode()
    return files | {"/Phenotypic_V1_0b_preprocessed1.csv": pd.DataFrame(people).to_csv().encode()}


def start(folders, out, **options):
    """What `init` says, and the scan table and study that it writes."""
    summary = init_study(folders, out, **options)
    scans = pd.read_csv(out / "scans.tsv", sep="\t", dtype=str)
    return summary, scans, yaml.safe_load((out / "study.yaml").read_text())
