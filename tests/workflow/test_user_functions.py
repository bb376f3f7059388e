"""A user's functions as levels of each axis that takes one."""

import subprocess
import sys

import numpy as np
import pytest

import fcverse
from fcverse.app.cli.main import main
from studies import simulated_study

METHODS = """
import numpy as np
from lab_settings import POWER

def without_mean(series, confounds, tr):
    assert tr == 2 and len(confounds) == len(series) and "trans_x" in confounds
    design = np.column_stack([np.ones(len(series)), confounds["global_signal"]])
    return series - design @ np.linalg.lstsq(design, series, rcond=None)[0]

def plain(series):
    return np.corrcoef(series.T)

def positive(r):
    return np.arctanh(r.clip(0)) ** POWER

def strongest(weights, count):
    return weights >= np.sort(weights[np.triu_indices(len(weights), 1)])[-count]

def strength(weights):
    return weights.sum(axis=1)

def total(weights):
    return weights.sum() / 2

def fragile(series):
    return np.corrcoef(series.T) + [0][len(series) // 100]
"""
LEVELS = {
    "denoise": {"mine": {"function": "methods.py:without_mean"}},
    "estimator": {"plain": {"function": "methods.py:plain"}},
    "transform": {"positive": {"function": "methods.py:positive"}},
    "filter": {"strongest": {"function": "methods.py:strongest", "count": 18}},
    "metric": {"strength": {"function": "methods.py:strength"}, "assortativity": {"function": "methods.py:total"}},
}
GRID = {
    "estimator": ["pearson", "plain"],
    "transform": ["pos", "positive"],
    "filter": ["eco", "strongest"],
    "metric": ["nodal_degree", "strength", "assortativity"],
}


def prepared(folder, **config):
    study = simulated_study(folder, {"subjects": 6}, confounds=True, verdict={"noise_control": False}, **config)
    (folder / "methods.py").write_text(METHODS)
    (folder / "lab_settings.py").write_text("POWER = 1\n")
    return study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = prepared(tmp_path_factory.mktemp("own"), levels=LEVELS, grid=GRID | {"denoise": ["mine"]})
    study.run()
    return study


def test_copies_of_built_in_levels_give_their_scores(study):
    icc = study.table("icc").query("metric in ['nodal_degree', 'strength']").icc
    assert len(icc) == 16
    assert icc.to_numpy() == pytest.approx(icc.iloc[0])
    opened = fcverse.open_study(study.root)
    cell = opened.cell("all/mine/none/plain/positive/strongest/weighted/assortativity")
    values = opened.values().query("estimator == 'plain' and transform == 'positive' and filter == 'strongest'")
    assert values.value.to_numpy() == pytest.approx(np.sum(cell.graphs(), axis=(1, 2)) / 2)


def test_opening_results_runs_no_function(study):
    code = (
        "import sys, fcverse; study = fcverse.open_study(sys.argv[1])\n"
        "cell = study.cell('all/mine/none/plain/positive/strongest/weighted/strength')\n"
        "cell.series(), cell.fc(), cell.graphs(), study.values()\n"
        "assert 'lab_settings' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, study.root], check=True)


def test_an_edit_to_an_imported_module_recomputes_just_the_cells_that_use_it(study):
    (study.folder / "methods.py").write_text(METHODS.replace("// 100", "// 99") + "# A comment.\n")
    (study.folder / "lab_settings.py").write_text("POWER = 2\n")
    cells = {name for name in study.would_run() if name.startswith(("signals", "fc", "graph_scores"))}
    assert cells == {job for job in study.plan().jobs if job.startswith("graph_scores") and "/positive/" in job}


def test_a_function_that_raises_fails_its_own_cells_and_shows_the_line(tmp_path):
    levels = {"estimator": {"fragile": {"function": "methods.py:fragile"}}}
    study = prepared(tmp_path, levels=levels, grid={"estimator": ["fragile", "pearson"]})
    said = study.run(succeeds=False)
    assert list(study.table("cells").status) == ["failed", "ok"]
    assert "fragile raised IndexError" in said
    assert "methods.py, line 26: `return np.corrcoef(series.T) + [0][len(series) // 100]`" in said


@pytest.mark.parametrize(
    ("axis", "body", "message"),
    [
        ("estimator", "return x.T @ x[:, :3]", "returned the shape (12, 3); it must return a 12 x 12 matrix"),
        ("estimator", "return (x.T @ x).cumsum(axis=0)", "return a symmetric matrix"),
        ("transform", "return x", "a weight cannot be negative"),
        ("filter", "return x", "a filter returns a mask"),
        ("metric", "return 'high'", "it must return a number"),
        ("denoise", "return x[1:]", "it must return 120 frames x 12 parcels"),
        ("metric", "return (", "SyntaxError"),
        ("band", "return x", "a band cannot be a function"),
    ],
)
def test_check_says_what_is_wrong(tmp_path, monkeypatch, capsys, axis, body, message):
    (tmp_path / "wrong.py").write_text(f"def f(x, *_):\n    {body}\n")
    grid = {"filter": ["mst"], axis: ["f"]}
    simulated_study(tmp_path, {"subjects": 3}, levels={axis: {"f": {"function": "wrong.py:f"}}}, grid=grid)
    monkeypatch.chdir(tmp_path)
    assert main(["check", "study.yaml"]) == 2
    assert message in capsys.readouterr().err
