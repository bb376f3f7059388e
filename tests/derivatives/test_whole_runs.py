"""`init` or `fetch`, and then a run of the study as it was written."""

import argparse

import nibabel
import numpy as np
import pandas as pd
import pytest
import yaml

from fcverse.app.cli import check, export, fetch, init
from fcverse.io.simulation.cohort import simulate_cohort, write_series
from fcverse.io.simulation.trees import write_fmriprep, write_hcp
from plain.derivatives import abide_files, write_giga_connectome, write_giga_connectome_05, write_halfpipe, write_xcpd
from studies import Study

COHORT = simulate_cohort(subjects=6, sessions=2, runs=1, parcels=12, frames=240)
QUICK = {"name": "study", "scores": {"bootstraps": 50, "permutations": 50}}
QUICK["verdict"] = {"noise_control": False}
COMPARED = {"denoise": ["24p_gsr"], "band": ["classic"], "estimator": ["pearson"]}


def command(module, *words):
    module.add_arguments(parser := argparse.ArgumentParser())
    assert module.run(parser.parse_args(map(str, words))) == 0


def written(folder, **changes):
    """The study in a folder, with the grid and the resampling narrowed for speed."""
    config = yaml.safe_load((folder / "study.yaml").read_text())
    grid = config.get("grid", {}) | {"estimator": config.get("grid", {}).get("estimator", ["pearson"])[:1]}
    return Study(folder, config).save(**QUICK | changes | {"grid": grid | changes.get("grid", {})})


def run(folder, **changes):
    (study := written(folder, **changes)).perform()
    return {name: study.table(name) for name in ("cells", "icc", "qcfc", "fingerprint")}


@pytest.fixture(scope="module")
def from_series(tmp_path_factory):
    folder = write_series(COHORT, tmp_path_factory.mktemp("series")).parent
    pd.read_csv(folder / "scans.tsv", sep="\t", dtype=str).drop(columns="mean_fd").to_csv(
        folder / "scans.tsv", sep="\t", index=False
    )
    study = {"scans": "scans.tsv", "parcellations": {"simulated": {"parcels": "parcels.tsv"}}}
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return run(folder, grid=COMPARED)


@pytest.mark.parametrize("write", [write_fmriprep, write_hcp])
def test_a_tree_gives_the_tables_of_the_same_cohort_as_series(tmp_path, from_series, write):
    write(COHORT, tmp_path / "a tree")
    command(init, tmp_path / "a tree", "--out", tmp_path)
    tables = run(tmp_path, grid=COMPARED)
    assert tables["icc"].icc.notna().any() and tables["qcfc"].distance_r.notna().any()
    labels = ["task", "flags", "target"]  # a tree names its task; HCP has no global signal, so its GSR is flagged
    for name, table in tables.items():
        ours, theirs = (one.drop(columns=labels, errors="ignore") for one in (table, from_series[name]))
        pd.testing.assert_frame_equal(ours, theirs, atol=1e-6, obj=name)


@pytest.mark.parametrize(("write", "levels"), [(write_xcpd, 1), (write_halfpipe, 2), (write_giga_connectome, 2)])
def test_the_variants_of_a_tool_run_as_levels(tmp_path, write, levels):
    write(tmp_path / "derivatives")
    command(init, tmp_path / "derivatives", "--out", tmp_path)
    tables = run(tmp_path)
    assert tables["cells"][["status", "n_scans"]].to_numpy().tolist() == [["ok", 12]] * levels
    assert tables["qcfc"].median_abs_r.nunique() == levels


def test_abide_runs(tmp_path, server):
    server.files = abide_files()
    command(fetch, "abide", "--out", tmp_path, "--url", server.url, "--variant", "filt_global", "--all")
    tables = run(tmp_path)
    assert tables["cells"][["denoise", "status", "n_scans"]].to_numpy().tolist() == [["filt_global", "ok", 12]]
    assert tables["qcfc"].median_abs_r.notna().all()


def test_a_moved_atlas_runs_nothing_and_an_edited_one_runs_the_images(tmp_path):
    def keys(path):
        study = written(tmp_path, parcellations={"simulated": {"atlas": {"path": str(path)}}}, grid=COMPARED)
        return {job.key for job in study.plan().jobs.values() if job.name.startswith(("images", "series"))}

    write_fmriprep(simulate_cohort(2, 1, 1, parcels=12, frames=30), tmp_path / "tree")
    command(init, tmp_path / "tree", "--out", tmp_path)
    atlas = next(tmp_path.rglob("*dseg.nii.gz"))
    before = keys(atlas)
    moved = atlas.rename(tmp_path / "other.nii.gz")
    assert keys(moved) == before
    image = nibabel.load(moved)
    nibabel.Nifti1Image(np.asarray(image.dataobj)[::-1], image.affine).to_filename(moved)
    assert not keys(moved) & before


def test_what_the_source_regressed_is_taken_from_the_degrees_of_freedom(tmp_path):
    write_halfpipe(tmp_path / "halfpipe")
    command(init, tmp_path / "halfpipe", "--out", tmp_path)
    assert run(tmp_path)["cells"].set_index("denoise").dof.to_dict() == {"halfpipe_gsr": 80 - 7, "simple": 80 - 6}


@pytest.mark.parametrize("write", [write_xcpd, write_halfpipe, write_giga_connectome_05])
def test_a_tools_matrices_give_the_scores_of_its_series(tmp_path, write):
    write(tmp_path / "tool")
    icc = []
    for study in ("series", "matrices"):
        command(init, tmp_path / "tool", "--out", tmp_path / study)
        icc.append(run(tmp_path / study)["icc"].query("model == 'icc1'").icc)
        for path in list(tmp_path.rglob("*timeseries.tsv")):
            path.unlink()
    np.testing.assert_allclose(*icc, atol=1e-5)


def test_a_mismatch_of_templates_reaches_check_the_report_and_the_methods(tmp_path, capsys, monkeypatch):
    write_fmriprep(simulate_cohort(6, 2, 1, parcels=8, frames=60), tmp_path / "tree")
    atlas = next(tmp_path.rglob("*dseg.nii.gz"))
    atlas.rename(atlas.with_name(f"tpl-MNIColin27_{atlas.name}"))
    command(init, tmp_path / "tree", "--out", tmp_path)
    (study := written(tmp_path, grid={"denoise": ["none"], "band": ["none"]})).perform()
    monkeypatch.chdir(tmp_path)
    capsys.readouterr()
    command(check, "study.yaml")
    pages = [capsys.readouterr().out, (study.root / "report.html").read_text()]
    command(export, "study.yaml", "--cell", "simulated/none/none/pearson/edges", "--out", "exported")
    for page in (*pages, next(tmp_path.glob("exported/**/methods.md")).read_text()):
        assert "is in MNIColin27 and the scans are in MNI152NLin6Asym" in page
