"""Folders with all the files that each tool lists, through `init` and `check`."""

import numpy as np
import pytest

import fcverse
from fcverse.app.cli.main import main
from fcverse.core.errors import InputError
from fcverse.io.derivatives.init import init_study
from plain import listed_outputs as listed
from plain.derivatives import start
from plain.images import save_annot, save_gifti
from studies import QUICK, Study


@pytest.fixture
def checked(tmp_path, monkeypatch, capsys):
    """The scan table and study that `init` writes, and what `check` says of them."""

    def init_and_check(folder, **options):
        out = tmp_path / f"study{len(list(tmp_path.glob('study*')))}"
        _, scans, study = start([folder], out, **options)
        monkeypatch.chdir(out)
        status = main(["check", "study.yaml"])
        said = "".join(capsys.readouterr())
        assert status == 0, said
        return scans, Study(out, study), said

    return init_and_check


def remove(folder, *patterns):
    for path in [path for pattern in patterns for path in folder.rglob(pattern)]:
        path.unlink()


@pytest.mark.parametrize("release", listed.XCPD)
def test_xcpd_gives_its_text_series_with_the_atlass_networks(tmp_path, checked, release):
    scans, _, said = checked(listed.write_xcpd_release(tmp_path / "xcp_d", release))
    assert len(scans) == 6 and scans.path.str.endswith("timeseries.tsv").all()
    assert set(scans.source_regressors) == {"6"} and scans.outliers_path.nunique() == 6
    assert "6 parcels" in said and "3 networks" in said


def test_xcpds_other_files_serve_where_the_text_series_are_gone(tmp_path, checked):
    folder = listed.write_xcpd_release(tmp_path / "xcp_d", "26, CIFTI")
    steps = {"*timeseries.tsv": ".ptseries.nii", "*.ptseries.nii": "relmat.tsv", "*relmat.tsv": ".pconn.nii"}
    for gone, taken in steps.items():
        remove(folder, gone)
        scans, _, said = checked(folder)
        assert scans.filter(regex="^(matrix_)?path").squeeze().str.endswith(taken).all() and "3 networks" in said


def test_xcpds_cifti_atlas_joins_its_table_though_the_subcortex_has_no_cifti_label(tmp_path, checked):
    _, _, atlas = listed.XCPD["26, CIFTI"]
    atlas = listed.write_xcpd_release(tmp_path / "xcp_d", "26, CIFTI") / atlas
    scans, _, said = checked(listed.write_runs(tmp_path / "fmriprep", listed.FMRIPREP_ALL), atlas=[str(atlas)])
    assert scans.path.str.endswith(".dtseries.nii").all() and "3 networks" in said


def test_the_atlas_chooses_among_all_of_fmripreps_spaces(tmp_path, checked):
    folder = listed.write_runs(tmp_path / "fmriprep", listed.FMRIPREP_ALL)
    assert start([folder], tmp_path / "default")[1].path.str.endswith("91k_bold.dtseries.nii").all()
    for side in ("lh", "rh"):
        save_annot(tmp_path / f"{side}.mine.annot", [1, 2, 3], [f"{side}_{name}" for name in "abc"])
    volume = listed.write_atlas(tmp_path / "tpl-MNI152NLin2009cAsym_atlas-mine_dseg.nii.gz")
    for atlas, taken in ((volume, "2009cAsym_desc-preproc"), (tmp_path / "lh.mine.annot", "hemi-L_space-fsaverage5")):
        scans, _, said = checked(folder, atlas=[str(atlas)])
        assert len(scans) == 6 and scans.path.str.contains(taken).all() and "mine: 60 frames x 6 parcels" in said


def test_surface_pairs_alone_run_with_the_default_atlas_and_both_halves_count(tmp_path, checked, server, monkeypatch):
    monkeypatch.setenv("FCVERSE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setitem(fcverse.io.atlases.catalog.FSAVERAGE_MESHES, "fsaverage5", 5)
    names = [f"7Networks_{side}H_Vis_{number}" for side in "LR" for number in (1, 2, 3)]
    for side, own in (("lh", names[:3]), ("rh", names[3:])):
        address = f"fsaverage5/label/{side}.Schaefer2018_200Parcels_7Networks_order.annot"
        server.files[address] = save_annot(tmp_path / f"{side}.annot", [1, 2, 3, 0, 0], own).read_bytes()
    rows = [f"{index},{name},{index - 3.5},0,{index**2}" for index, name in enumerate(names, start=1)]
    server.files["Centroid_RAS.csv"] = "\n".join(["ROI Label,ROI Name,R,A,S", *rows]).encode()
    folder = listed.write_runs(tmp_path / "fmriprep", listed.FMRIPREP_SURFACES, vertices=5)
    scans, study, said = checked(folder)
    assert len(scans) == 6 and "centroids" in said

    study.save(grid={"denoise": ["none"], "estimator": ["pearson"]}, scores=QUICK, verdict={"noise_control": False})
    study.perform()
    fc = fcverse.open_study(study.root).cell("schaefer200/none/none/pearson/edges").fc()
    expected = [np.corrcoef(scan.series.T) - np.eye(6) for scan in listed.COHORT.scans()]
    np.testing.assert_allclose(fc, expected, atol=1e-4)

    def image_keys():
        return {job.key for job in study.plan().jobs.values() if job.stage == "images"}

    before = image_keys()
    save_gifti(min(folder.rglob("*hemi-R_space-fsaverage5_bold.func.gii")), np.ones((60, 5)))
    assert len(before - image_keys()) == 1


@pytest.mark.parametrize("space", [None, "MNIInfant", "MNIInfant+1", "MNIInfant_cohort-1"])
def test_nibabies_finds_the_atlas_of_its_cohort(tmp_path, checked, space):
    atlas = listed.write_atlas(tmp_path / "tpl-MNIInfant_cohort-1_atlas-mine_dseg.nii.gz")
    scans, _, said = checked(listed.write_runs(tmp_path / "nibabies", listed.NIBABIES), atlas=[str(atlas)], space=space)
    assert scans.mask_path.str.contains("MNIInfant+1", regex=False).all() and "does not state" not in said


@pytest.mark.parametrize("endings", [listed.MINIMAL, listed.RESAMPLING])
def test_a_level_that_writes_no_images_is_named_as_the_cause(tmp_path, endings):
    with pytest.raises(InputError, match=r"Passed over 6 .*--level minimal.*--level full"):
        init_study([listed.write_runs(tmp_path / "fmriprep", endings)], tmp_path / "out")


def test_a_run_that_fmriprep_did_not_finish_is_reported(tmp_path):
    folder = listed.write_runs(
        tmp_path / "fmriprep", listed.RESAMPLING + listed.volume_outputs("space-MNI152NLin6Asym")
    )
    remove(folder, "sub-02*run-01*preproc_bold*")
    summary, scans, _ = start([folder], tmp_path / "out")
    assert len(scans) == 5 and "Passed over 1 (a run with no preprocessed BOLD image" in summary


def test_check_notes_an_own_atlas_with_schaefers_outdated_names(tmp_path, checked):
    atlas = listed.write_atlas(tmp_path / "mine.nii.gz")
    rows = [f"{index}\t7Networks_LH_Default_PCC_{index}" for index in range(1, 7)]
    (tmp_path / "mine.tsv").write_text("\n".join(["index\tname", *rows]))
    folder = listed.write_runs(tmp_path / "fmriprep", listed.volume_outputs("space-MNI152NLin2009cAsym"))
    assert "corrected them in 2019" in checked(folder, atlas=[str(atlas)])[2]
