import shutil
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest

from fcverse.core.errors import InputError
from fcverse.io.derivatives.init import init_study
from fcverse.io.simulation.cohort import simulate_cohort
from fcverse.io.simulation.trees import write_fmriprep, write_hcp
from plain.derivatives import COHORT, start, write_giga_connectome, write_giga_connectome_05, write_halfpipe, write_xcpd
from plain.images import noise, save_volume

TINY = simulate_cohort(subjects=2, sessions=2, runs=2, parcels=6, frames=20, tr=0.72)


def copy_as(folder, pattern, old, new):
    for path in list(folder.rglob(pattern)):
        shutil.copy(path, path.with_name(path.name.replace(old, new)))


@pytest.fixture
def tree(tmp_path):
    write_fmriprep(TINY, tmp_path / "fmriprep")
    return tmp_path / "fmriprep"


def test_fmriprep_scans_get_their_own_confounds_and_masks(tree, tmp_path):
    summary, scans, study = start([tree], tmp_path / "out")
    assert "8 scans of 2 subjects from fMRIPrep" in summary
    assert scans.subject.tolist() == ["01"] * 4 + ["02"] * 4
    for row in scans.itertuples():
        stem = f"sub-{row.subject}_ses-{row.session}_task-rest_run-{row.run}_"
        assert all(Path(path).name.startswith(stem) for path in (row.path, row.confounds_path, row.mask_path))
    assert study["parcellations"]["simulated"]["atlas"]["labels"].endswith("atlas-simulated_dseg.tsv")
    assert study["participants"] == str(tree / "participants.tsv")


def test_versions_of_a_scan_never_pass_for_repeats(tree, tmp_path):
    copy_as(tree, "*Asym*", "MNI152NLin6Asym", "MNI152NLin2009cAsym")
    copy_as(tree, "*6Asym*", "MNI152NLin6Asym_res-2", "T1w")
    copy_as(tree, "*6Asym*", "_run", "_rec-nordic_run")
    copy_as(tree, "*rest_run*6Asym*", "_space", "_echo-2_space")
    copy_as(tree, "*rest_run-1_space*6Asym*", "task-rest", "task-nback")
    summary, scans, _ = start([tree], tmp_path / "a")
    assert len(scans) == 8 and scans.path.str.contains(r"rest_run-\d_space-MNI152NLin6Asym").all()
    assert all(reason in summary for reason in ("in T1w", "rec-nordic", "single echo", "task nback", "2009cAsym"))
    summary, scans, _ = start([tree], tmp_path / "b", space="MNI152NLin2009cAsym", atlas=["gordon"])
    assert scans.path.str.contains("2009c").all() and "no warp" in summary
    assert len(start([tree], tmp_path / "c", task=["rest", "NBACK"])[1]) == 12


def test_phase_encoding_directions_are_runs(tree, tmp_path):
    for path in list(tree.rglob("*_run-*")):
        path.rename(path.with_name(path.name.replace("run-1", "dir-AP").replace("run-2", "dir-PA")))
    scans = start([tree], tmp_path / "out")[1]
    assert scans.run.tolist() == ["AP", "PA"] * 4 and scans.confounds_path.nunique() == 8


def test_the_atlas_decides_between_nifti_and_cifti(tree, tmp_path):
    write_fmriprep(TINY, tree, cifti=True)
    assert start([tree], tmp_path / "a")[1].path.str.endswith(".dtseries.nii").all()
    assert start([tree], tmp_path / "b", atlas=["aal"])[1].path.str.endswith(".nii.gz").all()


def test_names_from_before_fmriprep_1_2_and_a_tr_that_no_file_gives(tmp_path):
    (func := tmp_path / "old" / "sub-010" / "func").mkdir(parents=True)
    stem = "sub-010_task-rest_bold"
    save_volume(func / f"{stem}_space-MNI152NLin2009cAsym_preproc.nii.gz", noise(2, 2, 2, 3), tr=1)
    for ending in ("space-MNI152NLin2009cAsym_brainmask.nii.gz", "confounds.tsv"):
        (func / f"{stem}_{ending}").touch()
    with pytest.raises(InputError, match="--tr"):
        init_study([tmp_path / "old"], tmp_path)
    _, scans, study = start([tmp_path / "old"], tmp_path, tr=2.5)
    assert (scans.subject[0], scans.tr[0]) == ("010", "2.5")
    assert (tmp_path / scans.mask_path[0]).is_file() and (tmp_path / scans.confounds_path[0]).is_file()
    assert study["parcellations"] == {"schaefer200": {"atlas": "schaefer200"}}


def test_sidecars_win_and_may_differ_but_must_be_plausible(tree, tmp_path):
    sidecar = min(tree.rglob("*bold.json"))
    sidecar.write_text('{"RepetitionTime": 2000}')
    with pytest.raises(InputError, match="2000 is implausible"):
        init_study([tree], tmp_path / "out")
    sidecar.write_text('{"RepetitionTime": 2}')
    summary, scans, _ = start([tree], tmp_path / "out", tr=2)
    assert scans.tr.tolist() == ["2.0"] + ["0.72"] * 7 and "--tr is not used for 7" in summary


def test_a_broken_scan_and_missing_confounds_are_reported(tree, tmp_path):
    min(tree.rglob("*bold.nii.gz")).write_bytes(b"")
    max(tree.rglob("*timeseries.tsv")).unlink()
    summary, scans, study = start([tree], tmp_path / "out")
    assert len(scans) == 7 and "Passed over 1 (not a whole scan" in summary and "No motion was found for 1" in summary
    assert study["grid"]["denoise"] == ["none", "gsr"]


def test_nothing_is_overwritten(tree, tmp_path):
    (tmp_path / "scans.tsv").write_text("mine")
    with pytest.raises(InputError, match="left as it is"):
        init_study([tree], tmp_path)
    assert (tmp_path / "scans.tsv").read_text() == "mine" and not (tmp_path / "study.yaml").exists()


def test_an_awkward_folder_name_stays_text(tree, tmp_path):
    moved = tree.rename(tmp_path / 'no: #1, [a] "b" é')
    _, scans, study = start([moved], tmp_path / "out")
    assert Path(study["participants"]).is_file() and Path(scans.path[0]).is_file()


def test_folders_that_give_no_one_study_are_refused(tree, tmp_path):
    with pytest.raises(InputError, match="holds no output"):
        init_study([tree / "atlases"], tmp_path / "out")
    with pytest.raises(InputError, match="are the same scan"):
        init_study([tree, shutil.copytree(tree, tmp_path / "again")], tmp_path / "out")
    write_halfpipe(tmp_path / "halfpipe")
    with pytest.raises(InputError, match="several tools"):
        init_study([tmp_path], tmp_path / "out")


def test_hcp_with_its_retest_tree_cleaned_runs_and_tasks(tmp_path):
    main, retest = tmp_path / "hcp" / "S1200", tmp_path / "hcp" / "Retest"
    write_hcp(simulate_cohort(2, 4, 2, parcels=6, frames=20, tr=0.72), main, retest)
    copy_as(tmp_path, "*MSMAll.dtseries.nii", "MSMAll", "MSMAll_hp2000_clean")
    copy_as(tmp_path, "*MSMAll.dtseries.nii", "_MSMAll", "")
    results = main / "01" / "MNINonLinear" / "Results"
    for name in ("tfMRI_SOCIAL_LR", "rfMRI_REST"):
        run = shutil.copytree(results / "rfMRI_REST1_LR", results / name)
        (run / "rfMRI_REST1_LR_Atlas_MSMAll.dtseries.nii").rename(run / f"{name}_Atlas_MSMAll.dtseries.nii")
    summary, scans, study = start([tmp_path / "hcp"], tmp_path / "a")
    assert len(scans) == 32 and set(scans.tr) == {"0.72"} and set(scans.motion_format) == {"hcp"}
    assert (scans.path.str.contains("/Retest/") == (scans.visit == "2")).all()
    assert study["grid"]["denoise"] == ["none", "gsr", "24p_gsr", "hp2000_clean"]
    assert all(reason in summary for reason in ("joined together", "task SOCIAL", "in MSMSulc"))
    scans = start([main], tmp_path / "b", task=["all"])[1]
    assert scans.query("task == 'SOCIAL'")[["session", "run"]].to_numpy().tolist() == [["2", "LR"]]
    assert "visit" not in scans


@pytest.mark.parametrize("name", ["atlas-Sim", "seg-Sim_stat-mean", "atlas-Sim_den-91k_stat-mean"])
def test_xcpd_of_each_age_without_its_joined_runs(tmp_path, name):
    write_xcpd(tmp_path / "xcpd", name=name)
    summary, scans, study = start([tmp_path / "xcpd"], tmp_path / "out")
    assert len(scans) == 12 and "Passed over 12 (runs joined together)" in summary
    assert scans.outliers_path.nunique() == scans.confounds_path.nunique() == 12
    assert study["grid"]["denoise"] == ["xcpd_36P"] and study["parcellations"]["Sim"]["parcels"].endswith("dseg.tsv")


def test_xcpd_folders_of_one_model_are_named_after_themselves(tmp_path):
    for name in ("linc", "abcd"):
        write_xcpd(tmp_path / name)
    assert start([tmp_path], tmp_path / "out")[2]["grid"]["denoise"] == ["abcd", "linc"]


def test_a_halfpipe_feature_never_shadows_a_built_in_level(tmp_path):
    write_halfpipe(tmp_path / "halfpipe")
    _, scans, study = start([tmp_path / "halfpipe"], tmp_path / "out")
    assert len(scans) == 24 and study["grid"]["denoise"] == ["halfpipe_gsr", "simple"]


def test_the_real_halfpipe_sidecar(tmp_path, data):
    shutil.copytree(data / "formats" / "halfpipe", tmp_path / "h" / "sub-10159" / "func" / "task-rest")
    [row] = start([tmp_path / "h"], tmp_path / "out")[1].itertuples()
    assert (row.tr, row.denoise, row.parcellation, row.mean_fd[:6]) == ("2.0", "corrMatrix2", "schaefer400", "0.1621")
    assert (row.source_regressors, row.denoise_description) == ("24", "24 motion terms, spikes")
    for path in (data / "formats" / "halfpipe").glob("atlas-*"):
        shutil.copy(path, tmp_path / "h")
    atlas = start([tmp_path / "h"], tmp_path / "again")[2]["parcellations"]["schaefer400"]["atlas"]
    assert atlas["labels"].endswith("Combined_dseg.tsv")


def test_giga_connectome_gives_hertz_and_warns_of_cut_frames(tmp_path):
    write_giga_connectome(tmp_path / "giga")
    summary, scans, study = start([tmp_path / "giga"], tmp_path / "out")
    assert set(scans.tr) == {"2.0"} and study["grid"]["denoise"] == ["Scrubbing_2", "Simple"]
    assert set(scans.source_regressors) == {"4"} and "Simple: 2 motion terms, 1 tissue term, 1 cosine" in summary
    assert "cut out of Scrubbing.2" in summary


def test_aroma_components_count_only_for_the_strategy_that_removed_them(tmp_path):
    write_giga_connectome(tmp_path / "giga")
    copy_as(tmp_path / "giga", "*Simple*", "Simple", "Icaaroma")
    scans = start([tmp_path / "giga"], tmp_path / "out")[1]
    counts = scans.groupby("denoise").source_regressors.first().to_dict()
    assert counts == {"Icaaroma": "7", "Scrubbing_2": "4", "Simple": "4"}


def rename_all(folder, pattern, old, new):
    for path in sorted(folder.rglob(pattern), reverse=True):
        path.rename(path.with_name(path.name.replace(old, new)))


def test_giga_connectome_05_runs_the_atlas_size_and_the_strategy_together(tmp_path):
    write_giga_connectome_05(tmp_path / "giga")
    _, scans, study = start([tmp_path / "giga"], tmp_path / "out")
    assert set(scans.tr) == {"2.0"} and study["grid"]["parcellation"] == ["Sim_8Parcels7Networks"] and len(scans) == 36
    counts = scans.groupby("denoise").source_regressors.first().fillna("").to_dict()
    assert counts == {"Mine": "", "Scrubbing_2_gsr": "33", "Simple": "26"}


def test_halfpipes_regressors_are_counted_in_each_scans_own_confounds(tmp_path):
    write_halfpipe(tmp_path / "halfpipe")
    write_fmriprep(COHORT, tmp_path / "fmriprep")
    rename_all(tmp_path / "fmriprep", "*.tsv", "_run-1", "")
    first = min((tmp_path / "fmriprep").rglob("*confounds*.tsv"))
    pd.read_csv(first, sep="\t").assign(cosine07=1, motion_outlier00=0).to_csv(first, sep="\t", index=False)
    summary, scans, _ = start([tmp_path / "halfpipe"], tmp_path / "out")
    assert scans.source_regressors.tolist() == ["9", "8"] + ["8", "7"] * 11
    described = "halfpipe_gsr: 6 motion terms, 1 to 2 cosines, spikes, GSR"
    assert described in summary and described in (tmp_path / "out" / "study.yaml").read_text()


def test_two_folders_called_xcp_d_and_the_multiverse_layout(tmp_path):
    for run in ("strict", "lenient"):
        write_xcpd(tmp_path / "a" / run / "xcp_d", model=None)
    _, scans, study = start([tmp_path / "a"], tmp_path / "out")
    assert study["grid"]["denoise"] == ["lenient", "strict"] and set(scans.source_regressors) == {"7"}
    for hashed in ("1a2b", "3c4d"):
        write_xcpd(tmp_path / "b" / f"xcp_d-{hashed}", model=None, hashed=hashed)
        write_xcpd(tmp_path / "c", model=None, hashed=hashed)
    for folder in "bc":
        scans = start([tmp_path / folder], tmp_path / f"out-{folder}")[1]
        assert scans.denoise.str[-4:].tolist() == ["1a2b", "3c4d"] * 12
        assert scans.confounds_path.str.extract("hash-(....)")[0].tolist() == ["1a2b", "3c4d"] * 12
        assert set(scans.denoise_description) == {"6 motion terms, spikes, GSR"}


def test_old_xcpd_motion_is_called_filtered(tmp_path):
    write_xcpd(tmp_path / "xcpd", motion="desc-filtered_motion")
    _, scans, study = start([tmp_path / "xcpd"], tmp_path / "out")
    assert study["motion"] == "mean_filtered_fd" and set(scans.source_regressors) == {"36"}


@pytest.mark.parametrize(("write", "rows"), [(write_xcpd, 12), (write_halfpipe, 24), (write_giga_connectome_05, 36)])
def test_matrices_are_taken_where_a_folder_has_no_series(tmp_path, write, rows):
    write(tmp_path / "tool")
    assert "matrix_path" not in start([tmp_path / "tool"], tmp_path / "a")[1]
    for path in list(tmp_path.rglob("*timeseries.tsv")):
        path.unlink()
    _, scans, study = start([tmp_path / "tool"], tmp_path / "b")
    assert len(scans) == rows and "path" not in scans and set(scans.matrix_scale) == {"r"}
    assert not scans.matrix_path.str.contains("volumes").any() and study["grid"]["estimator"] == ["supplied"]


def test_a_runs_only_image_is_taken_whatever_its_echo(tree, tmp_path):
    rename_all(tree, "*bold.*", "_space", "_echo-1_space")
    scans = start([tree], tmp_path / "a")[1]
    assert len(scans) == scans.confounds_path.nunique() == scans.mask_path.nunique() == 8
    copy_as(tree, "*bold.*", "echo-1", "echo-2")
    with pytest.raises(InputError, match="a single echo of several"):
        init_study([tree], tmp_path / "b")


@pytest.mark.parametrize("desc", ["desc-smoothAROMAnonaggr", "res-2_desc-nonaggrDenoised"])
def test_the_aroma_image_is_a_variant_on_the_same_grid(tree, tmp_path, desc):
    copy_as(tree, "*bold.nii.gz", "res-2_desc-preproc", desc)
    for path in list(tree.rglob("*confounds_timeseries.tsv")):
        path.with_name(path.name.replace("desc-confounds_timeseries.tsv", "AROMAnoiseICs.csv")).write_text("1,4,9")
    _, scans, study = start([tree], tmp_path / "out", tr=3)
    assert len(scans) == 16 and scans.mask_path.notna().all() and set(scans.tr) == {"0.72"}
    assert scans.source_regressors.fillna("").tolist() == ["", "3"] * 8
    assert study["grid"]["denoise"][-1] == desc.rpartition("-")[2]


def test_an_inherited_tr_wins_over_the_header(tree, tmp_path):
    for path in list(tree.rglob("*bold.json")):
        path.unlink()
    assert "from the image's header" in start([tree], tmp_path / "a")[0]
    (tree / "task-rest_bold.json").write_text('{"RepetitionTime": 0.8}')
    assert set(start([tree], tmp_path / "b")[1].tr) == {"0.8"}


def test_a_lifespan_visit_is_no_new_person_and_a_split_run_is_a_run(tmp_path):
    write_hcp(simulate_cohort(3, 1, 2, parcels=6, frames=20, tr=0.8), tmp_path / "aging")
    rename_all(tmp_path, "rfMRI*", "REST1_LR", "REST1a_AP")
    rename_all(tmp_path, "rfMRI*", "REST1_RL", "REST1b_AP")
    for old, new in (("01", "HCA6002236_V1_MR"), ("02", "HCA6002236_V2_MR"), ("03", "HCA6010538_V1_MR")):
        (tmp_path / "aging" / old).rename(tmp_path / "aging" / new)
    summary, scans, _ = start([tmp_path / "aging"], tmp_path / "out")
    assert "6 scans of 2 subjects" in summary and scans.run.tolist() == ["aAP", "bAP"] * 3
    assert (scans.subject + "/" + scans.visit)[::2].tolist() == ["HCA6002236/1", "HCA6002236/2", "HCA6010538/1"]


@pytest.mark.parametrize("space", ["T1w", "MNIInfant_cohort-2", "MNIPediatricAsym_cohort-1_res-2"])
def test_an_adult_atlas_is_refused_for_native_and_infant_scans(tree, tmp_path, space):
    rename_all(tree, "*6Asym*", "MNI152NLin6Asym_res-2", space)
    with pytest.raises(InputError, match="adult atlas does not apply"):
        init_study([tree], tmp_path / "out")
    with pytest.raises(InputError, match="tissue"):
        init_study([tree], tmp_path / "out", atlas=["schaefer100"], space=space)


def test_scans_and_an_atlas_in_the_same_template_find_each_other(tree, tmp_path):
    copy_as(tree, "*6Asym*", "MNI152NLin6Asym", "MNI152NLin2009cAsym")
    volume = tree / "atlases" / "atlas-simulated_dseg.nii.gz"
    fsl, other = (volume.with_name(f"tpl-MNI152NLin{name}Asym_{volume.name}") for name in ("6", "2009c"))
    shutil.copy(volume.rename(fsl), other)
    summary, scans, _ = start([tree], tmp_path / "a", atlas=[str(other)])
    assert scans.path.str.contains("2009c").all() and "warp" not in summary
    summary, _, study = start([tree], tmp_path / "b")
    labels = str(volume).replace(".nii.gz", ".tsv")
    assert study["parcellations"] == {"simulated": {"atlas": {"path": str(fsl), "labels": labels}}}


def test_each_atlas_goes_to_the_series_that_it_fits(tmp_path):
    write_halfpipe(tmp_path / "h")
    for path in list(tmp_path.rglob("*atlas-sim_timeseries.tsv")):
        np.savetxt(str(path).replace("atlas-sim", "atlas-big"), noise(20, 100), delimiter="\t")
    (tmp_path / "mine.csv").write_text("name\n" + "\n".join("abcdefgh"))
    study = start([tmp_path / "h"], tmp_path / "a", atlas=[str(tmp_path / "mine.csv"), "schaefer100"], tr=2)[2]
    assert study["parcellations"] == {"big": {"atlas": "schaefer100"}, "sim": {"parcels": str(tmp_path / "mine.csv")}}
    for atlas, cause in (("gordon", "say which parcellation"), ("big=gordon", "has 333 parcels")):
        with pytest.raises(InputError, match=cause):
            init_study([tmp_path / "h"], tmp_path / "b", atlas=[atlas], tr=2)


def test_studies_of_folders_called_fmriprep_get_names_of_their_own(tmp_path):
    places = ["sleep/derivatives/fmriprep", "stroke/derivatives/fmriprep"]
    places += [f"{lab}/data/bids/derivatives/fmriprep-23.2.0" for lab in "ab"]
    names = []
    for number, place in enumerate(places):
        write_fmriprep(simulate_cohort(1, 1, 1, parcels=4, frames=20), tmp_path / place)
        names.append(start([tmp_path / place], tmp_path / str(number))[2]["name"])
    assert names[:2] == ["sleep_fmriprep", "stroke_fmriprep"] and len(set(names)) == 4
    assert start([tmp_path / places[0]], tmp_path / "out", name="my own")[2]["name"] == "my_own"


def test_motion_is_not_regressed_where_the_confounds_lack_it(tree, tmp_path):
    for path in tree.rglob("*timeseries.tsv"):
        path.write_text("framewise_displacement\tcsf\n0.1\t5\n0.2\t6\n")
    assert start([tree], tmp_path / "out")[2]["grid"]["denoise"] == ["none", "gsr"]


def test_pconn_files_are_taken_where_xcpd_left_nothing_else(tmp_path):
    (func := tmp_path / "xcp_d" / "sub-01" / "func").mkdir(parents=True)
    points = nibabel.cifti2.BrainModelAxis.from_surface(np.arange(4), 4, "CortexLeft")
    parcels = nibabel.cifti2.ParcelsAxis.from_brain_models(
        [(name, points[at : at + 1]) for at, name in enumerate("abcd")]
    )
    name = "sub-01_task-rest_space-fsLR_seg-Sim_den-91k_stat-pearsoncorrelation_boldmap.pconn.nii"
    nibabel.Cifti2Image(np.corrcoef(noise(4, 30)), (parcels, parcels)).to_filename(func / name)
    (tmp_path / "xcp_d" / "labels.txt").write_text("a\nb\nc\nd\n")
    _, scans, study = start([tmp_path / "xcp_d"], tmp_path / "out")
    assert scans.matrix_path.tolist() == [str(func / name)] and study["parcellations"]["Sim"]["parcels"].endswith(
        "labels.txt"
    )
