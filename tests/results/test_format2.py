"""The results of release 0.2.0 (commit 74b68c5) open whole, draw every figure and export."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import fcverse
from fcverse.report.page import page
from fcverse.results.figures.figure import VEGA_LITE
from fcverse.results.renderer import draw
from results.commands import exported, read
from results.releases import unpack_release

GRAPH = "all/gsr/none/ledoit_wolf/pos/prop30/weighted"
FIGURES = """hypothesis_curve hypothesis_shares hypothesis_networks hypothesis_nodes prediction_accuracy advice pareto
specification shares icc_by_level variances cost_efficiency qcfc_by_level qcfc_distributions qcfc_distance
qcfc_networks brain"""
"""Those that the release drew of this study."""


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    unpack_release(2, tmp_path)
    monkeypatch.chdir(tmp_path)


def test_it_opens_whole_without_its_data():
    shutil.rmtree("data")
    study = fcverse.open_study("results/lab")
    assert study.provenance["format"] == 2
    assert {"hypothesis_joint", "prediction_summary", "prediction_tests"} <= set(study.tables)
    for name in study.tables:
        assert len(study.table(name)) == len(study.files[name].read_text().splitlines()) - 1
    assert study.recommended().id == "all/gsr/none/ledoit_wolf/edges"
    assert len(study.values()) == 2 * 28 and "trait" in study.values()
    for name in study.cells.query("status == 'ok'").cell:
        cell = study.cell(name)
        assert (cell.fc().shape, len(cell.series()), len(cell.parcels)) == ((28, 14, 14), 28, 14)
        assert np.isfinite(cell.icc()).any() and np.isfinite(cell.qcfc()).any()
    cell = study.cell(f"{GRAPH}/nodal_degree")
    np.testing.assert_allclose(cell.graphs().sum(axis=2), cell.values("nodal_degree"), rtol=1e-6)


def test_it_draws_every_figure_and_its_page():
    study = fcverse.open_study("results/lab")
    assert set(FIGURES.split()) <= set(study.figures)
    charts = {Path(f"{name}.svg"): study.plot(name) for name in study.figures}
    draw([(chart.to_dict(), [path]) for path, chart in charts.items()], VEGA_LITE)
    for path, chart in charts.items():
        assert chart.datasets["rows"] and "role-mark" in path.read_text("utf-8"), path
    assert b"the best guess is" in page(study, ["fcverse", "run"])


def test_its_study_file_exports_it():
    out = exported("study.yaml", f"--cell={GRAPH}/global_efficiency", "--matrices", "--graphs")
    values = read(out / "values.tsv")
    assert values.global_efficiency[0] == pytest.approx(0.08641264726)  # as that release exported it
    assert list(values.trait[::2]) == list(read("data/participants.tsv").trait)
    assert (out / values.matrix[0]).is_file() and (out / values.graph[0]).is_file()


def test_its_folder_exports_alone():
    shutil.rmtree("data")
    assert "28 scans of 14 subjects" in (exported("results/lab") / "methods.md").read_text("utf-8")
