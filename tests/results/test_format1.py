"""format1.tar.xz is a simulated study with its results, as release 0.1.0 (commit 333fe52) wrote them."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import fcverse
from fcverse.core.errors import InputError
from results.commands import exported, read
from results.releases import unpack_release
from studies import Study

GRAPH = "all/gsr/none/ledoit_wolf/pos/prop30/weighted"


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    unpack_release(1, tmp_path)
    monkeypatch.chdir(tmp_path)


def test_it_opens_whole_without_its_data():
    shutil.rmtree("data")
    study = fcverse.open_study("results/lab")
    assert study.provenance["format"] == 1
    for name in study.tables:
        assert len(study.table(name)) == len(study.files[name].read_text().splitlines()) - 1
    assert study.recommended().id == "all/gsr/none/pearson/edges"
    assert len(study.values()) == len(study.table("values")) == 2 * 28
    for name in study.cells.query("status == 'ok'").cell:
        cell = study.cell(name)
        assert (cell.fc().shape, len(cell.series()), len(cell.parcels)) == ((28, 20, 20), 28, 20)
        assert np.isfinite(cell.icc()).any() and np.isfinite(cell.qcfc()).any()
    cell = study.cell(f"{GRAPH}/nodal_degree")
    np.testing.assert_allclose(cell.graphs().sum(axis=2), cell.values("nodal_degree"), rtol=1e-6)
    np.testing.assert_allclose(
        cell.nodes().icc, study.table("nodes").query("estimator == 'ledoit_wolf'").icc, atol=1e-8
    )
    with pytest.raises(InputError, match=r"was skipped.*Nyquist"):
        study.cell("all/gsr/beyond/pearson")
    assert {"pareto", "hypothesis_curve", "nodes"} <= set(study.figures)
    assert len(study.plot("hypothesis_curve").datasets["rows"]) == 2


def test_its_study_file_exports_it_with_the_participants_columns(capsys):
    out = exported("study.yaml", f"--cell={GRAPH}/global_efficiency", "--matrices", "--graphs")
    values = read(out / "values.tsv")
    assert values.global_efficiency[0] == pytest.approx(0.09742164902)  # as that release exported it
    assert list(values.trait[::2]) == list(read("data/participants.tsv").trait)
    assert values.matrix[0] == "matrices/sub-01_ses-1_run-1.tsv"
    assert (out / values.graph[0]).is_file() and "network" in read(out / "parcels.tsv")
    assert (
        Study(out.absolute(), yaml.safe_load((out / "study.yaml").read_text()))
        .save()
        .plan()
        .cells[-1]
        .id.startswith(GRAPH)
    )


def test_its_folder_exports_alone():
    shutil.rmtree("data")
    assert "The ICC of this pipeline" in (exported("results/lab") / "methods.md").read_text("utf-8")


def test_a_change_since_its_run_is_not_passed_over(capsys):
    for path in Path("data").rglob("*.*"):
        os.utime(path, (0, 0))
    exported("study.yaml")
    assert "may have changed since the run" in capsys.readouterr().err
    Path("study.yaml").write_text(Path("study.yaml").read_text().replace("low: 0.3", "low: 0.1"))
    with pytest.raises(InputError, match=r"'levels.band.beyond.low' changed since the run"):
        exported("study.yaml", out="again")
