"""A user's function never leaves a wrong or mixed result under a current key, nor harms another's cell."""

import shutil
import sys
from contextlib import chdir

import h5py
import numpy as np
import pytest

import fcverse
from fcverse.core.errors import InputError
from fcverse.engine.audit import audit
from fcverse.engine.perform import perform
from fcverse.engine.task import Task
from plain.bundle_runs import OneBundle
from results.commands import exported
from studies import Study, simulated_study

OWN = "fc/all/none/none/own"
HEAD = "import os, pathlib\nimport numpy as np\nHERE = pathlib.Path(__file__).parent\n"


def with_function(folder, code, **arguments):
    levels = {"estimator": {"own": {"function": "methods.py:own", **arguments}}}
    grid = {"estimator": ["own", "pearson"]}
    study = simulated_study(folder, {"subjects": 4}, levels=levels, grid=grid, verdict={"noise_control": False})
    (folder / "methods.py").write_text(HEAD + code)
    return study


def factors(study, name=OWN):
    """For each scan, the factor between its matrix and Pearson's."""
    with (
        fcverse.open_result(study.root / f"{name}.npz") as own,
        fcverse.open_result(study.root / "fc/all/none/none/pearson.npz") as plain,
    ):
        return {round(float(own[f"fc/{scan}"][0] / plain[f"fc/{scan}"][0]), 6) for scan in own.names("fc/")}


def stale(study):
    with chdir(study.folder):
        plan = study.plan()
        return {name for name in audit(plan.root, plan.jobs.values()) if name.startswith("fc/")}


def test_jobs_run_the_code_that_was_planned(tmp_path):
    code = "def own(series):\n    from lab_scale import SCALE\n    return np.corrcoef(series.T) * SCALE * 0.5\n"
    (tmp_path / "lab_scale.py").write_text("SCALE = 0.8\n")
    study = with_function(tmp_path, code)
    bundle = OneBundle(study)
    assert bundle.plan.functions.edited() == []
    (tmp_path / "methods.py").write_text(HEAD + code.replace("0.5", "0.1"))
    (tmp_path / "lab_scale.py").write_text("SCALE = 0.3\n")
    bundle.run()
    assert factors(study) == {0.4}
    assert sorted(bundle.plan.functions.edited()) == ["lab_scale.py", "methods.py"]


def test_a_job_whose_part_of_fcverse_changed_since_the_plan_fails(tmp_path, monkeypatch):
    bundle = OneBundle(simulated_study(tmp_path, {"subjects": 4}))
    task = Task(bundle.study.root, bundle.stored, bundle.plan.jobs["series/all"])
    monkeypatch.setattr("fcverse.engine.perform.package_digest", lambda: "another")
    perform(task)
    monkeypatch.setattr("fcverse.engine.perform.code_hash", lambda _: "another")
    with pytest.raises(InputError, match="fcverse itself changed"):
        perform(task)


READERS = {
    "beside the code": "np.loadtxt(HERE / 'tables' / f'scale{len(series)}.txt')",
    "from the current folder": "float(open(f'tables/scale{len(series)}.txt').read())",
    "on import": "ON_IMPORT",
    "by a compiled library": "__import__('h5py').File('scale.h5')['scale'][()]",
}


def set_scale(folder, scale):
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    (folder / "tables/scale120.txt").write_text(f"{scale}\n")
    with h5py.File(folder / "scale.h5", "w") as file:
        file["scale"] = scale


@pytest.mark.parametrize("way", READERS)
def test_a_data_file_that_it_reads_counts(tmp_path, way):
    code = "ON_IMPORT = np.loadtxt(f'{HERE}/tables/scale120.txt')\n" if way == "on import" else ""
    code += "def own(series):\n    print('called', file=open('calls.log', 'a'))\n"
    code += f"    return np.corrcoef(series.T) * {READERS[way]}\n"
    set_scale(tmp_path / "lab", 0.5)
    study = with_function(tmp_path / "lab", code)
    OneBundle(study).run()
    assert factors(study) == {0.5} and stale(study) == set()

    copy = Study(shutil.copytree(study.folder, tmp_path / "copy"), study.config)
    assert stale(copy) == set()
    set_scale(copy.folder, 0.7)
    assert stale(copy) == {OWN} and stale(study) == set()
    if way == "beside the code":
        OneBundle(copy).run()
        assert factors(copy) == {0.7} and stale(copy) == set()


def test_a_data_file_that_changes_during_a_run_fails_the_jobs_that_read_it(tmp_path):
    set_scale(tmp_path, 0.5)
    study = with_function(
        tmp_path, f"def own(series):\n    return np.corrcoef(series.T) * {READERS['beside the code']}"
    )
    study.perform()
    with chdir(tmp_path):
        exported("study.yaml", f"--cell={OWN[3:]}")
    (study.root / f"{OWN}.npz").unlink()
    bundle = OneBundle(study)
    set_scale(tmp_path, 0.7)
    bundle.run()
    assert bundle.statuses() == {"own": "failed", "pearson": "ok"}
    assert "scale120.txt, which methods.py:own reads, changed while" in bundle.state(OWN).reason
    with chdir(tmp_path), pytest.raises(InputError, match="own', or a file that it reads, changed since the run"):
        exported("study.yaml", f"--cell={OWN[3:]}", out="again")


def test_old_and_new_scans_are_not_mixed_by_what_no_key_shows(tmp_path, monkeypatch):
    study = with_function(tmp_path, "def own(series):\n    return np.corrcoef(series.T) * float(os.environ['SCALE'])")
    study.save(grid=study.config["grid"] | {"filter": ["prop30"], "metric": ["nodal_degree"]})
    table = tmp_path / "data/scans.tsv"
    rows = table.read_text().splitlines(keepends=True)
    for scale, count in (("0.5", 7), ("0.7", 9)):
        monkeypatch.setenv("SCALE", scale)
        table.write_text("".join(rows[:count]))
        study.perform()
    assert factors(study) == {0.7}
    cell = fcverse.open_study(study.root).cell("all/none/none/own/pos/prop30/weighted/nodal_degree")
    np.testing.assert_allclose(cell.values("nodal_degree"), cell.graphs().sum(axis=2), rtol=1e-6)


LEAKS = """
import resource
HELD = []
def own(series, megabytes):
    if os.environ.get("IN_JOB"):
        if not HELD:
            used = int(open("/proc/self/statm").read().split()[0]) * 4096
            resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20, -1))
        HELD.append(np.empty(megabytes * 2**20, np.uint8))
    return np.corrcoef(series.T) * 0.5
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_leak_fails_only_the_cells_that_cannot_run_alone(tmp_path):
    """The process has 200 MB to spare, and a cell has 8 scans. So a small leak fits once, and a large one never."""
    study = with_function(tmp_path, LEAKS, megabytes=1)
    leaks = {"small": 15, "other": 16, "large": 40, "third": 17}
    levels = {name: {"function": "methods.py:own", "megabytes": size} for name, size in leaks.items()}
    study.save(levels={"estimator": levels}, grid={"estimator": [*leaks, "spearman"]})
    bundle = OneBundle(study, retries=1)
    assert bundle.run(IN_JOB="1") == 1
    assert bundle.statuses() == dict.fromkeys([*leaks, "spearman"], "ok") | {"large": "failed"}
    assert bundle.state("fc/all/none/none/large").wants_memory


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can forget a peak")
def test_a_job_has_neither_the_peak_nor_the_leak_of_an_earlier_one(tmp_path):
    code = "HELD = []\ndef own(series, keeps):\n    if os.environ.get('IN_JOB') and keeps not in HELD:\n"
    code += "        HELD.extend([keeps, (b'x' * (550 << 20))[: None if keeps else 0]])\n"
    study = with_function(tmp_path, code + "    return np.corrcoef(series.T) * 0.5\n", keeps=True)
    levels = {name: {"function": "methods.py:own", "keeps": name == "leaky"} for name in ("brief", "leaky")}
    order = ["brief", "pearson", "leaky", "spearman"]
    OneBundle(study.save(levels={"estimator": levels}, grid={"estimator": order})).run(IN_JOB="1")
    peaks = [fcverse.open_result(study.root / f"fc/all/none/none/{name}.npz").stamp["memory_mb"] for name in order]
    assert [peak > 550 for peak in peaks] == [True, False, True, False]
