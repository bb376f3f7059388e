"""`init` or `fetch`, and then `fcverse run` on the study as it was written."""

import argparse
import subprocess
import sys

import pandas as pd
import pytest
import yaml

from fcverse.app.cli import fetch, init
from fcverse.io.simulation.cohort import simulate_cohort, write_series
from fcverse.io.simulation.trees import write_fmriprep, write_hcp
from plain.derivatives import abide_files, write_giga_connectome, write_halfpipe, write_xcpd

COHORT = simulate_cohort(subjects=6, sessions=2, runs=1, parcels=12, frames=240)
QUICK = {"name": "study", "scores": {"bootstraps": 50, "permutations": 50}, "grid": {"estimator": ["pearson"]}}
QUICK["verdict"] = {"noise_control": False}
COMPARED = {"denoise": ["24p_gsr"], "band": ["classic"], "estimator": ["pearson"]}


def command(module, *words):
    module.add_arguments(parser := argparse.ArgumentParser())
    assert module.run(parser.parse_args(map(str, words))) == 0


def run(folder, **changes):
    """The main tables. A second study file narrows the grid and the resampling, for speed."""
    (folder / "quick.yaml").write_text(yaml.safe_dump(QUICK | changes))
    fcverse = [sys.executable, "-c", "import sys; from fcverse.app.cli.main import main; sys.exit(main())"]
    words = ["run", "study.yaml", "quick.yaml", "--cores", "1"]
    done = subprocess.run([*fcverse, *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
    tables = folder / "results" / "study" / "tables"
    return {name: pd.read_csv(tables / f"{name}.tsv", sep="\t") for name in ("cells", "icc", "qcfc", "fingerprint")}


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
    labels = ["task", "flags"]  # a tree names its task; HCP has no global signal, so its GSR is flagged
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
