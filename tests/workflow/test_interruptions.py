"""Runs that are killed or run out of disk end in the tables of an unbroken run."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from fcverse.app.cli.main import main
from studies import simulated_study, with_mishaps

GRID = {"denoise": ["none", "gsr"], "estimator": ["pearson", "spearman"]}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    study = simulated_study(tmp_path_factory.mktemp("interrupted"), grid=GRID, verdict={"noise_control": False})
    study.run(cores=1)
    return study, study.tables()


@pytest.fixture
def study(first_run):
    shutil.rmtree(first_run[0].folder / "results")
    return first_run[0]


def start(study):
    """A run in a process group of its own, once it holds the lock and has begun a job."""
    began = time.time()
    run = subprocess.Popen(
        study.command(cores=2),
        cwd=study.folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    while run.poll() is None and not any(written_since(log, began) for log in study.root.glob("logs/**/*.log")):
        time.sleep(0.02)
    return run


def written_since(path, moment):
    try:
        return path.stat().st_mtime > moment
    except FileNotFoundError:
        return False


def test_twenty_kills_at_random_moments(study, first_run):
    moments, kills = random.Random(0), 0
    while kills < 20:
        run = start(study)
        try:
            assert run.wait(moments.uniform(0, 1.2)) == 0
        except subprocess.TimeoutExpired:
            os.killpg(run.pid, signal.SIGINT if kills % 5 == 4 else signal.SIGKILL)
            run.wait()
            kills += 1
        else:
            assert study.tables() == first_run[1]
            shutil.rmtree(study.root)
    study.run(cores=2)
    assert study.tables() == first_run[1]
    assert not list(study.root.rglob("*.npz.*.draft"))


def test_the_lock_of_a_live_run_is_kept(study, first_run):
    run = start(study)
    try:
        os.killpg(run.pid, signal.SIGSTOP)
        said = study.run(succeeds=False)
    finally:
        os.killpg(run.pid, signal.SIGCONT)
    assert f"process {run.pid} " in said
    assert "is running this study" in said and "--unlock" not in said and "Building DAG" not in said
    assert run.wait() == 0
    assert study.tables() == first_run[1]


def test_ctrl_c_is_no_failure(study, tmp_path, monkeypatch, capsys):
    """A job sends the signal to the whole run, as the terminal would."""
    environment = with_mishaps(tmp_path, {"series/all": "os.killpg(0, 2)"})
    command = "import signal, fcverse.app.cli.main as cli; signal.signal(2, signal.default_int_handler); cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", command, "run", "study.yaml", "--cores", "1"],
        cwd=study.folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    assert done.returncode == 130, done.stderr
    assert done.stderr.rstrip().endswith("give the same command again to carry on.")
    assert not re.search("fail|error|traceback", done.stderr, re.IGNORECASE)
    monkeypatch.chdir(study.folder)
    assert main(["status", "study.yaml"]) == 0
    assert "0 running, 4 pending, 0 skipped, 0 failed" in capsys.readouterr().out


def test_a_full_disk(study, first_run):
    disk = study.folder / "results"
    disk.mkdir()
    if subprocess.run(["sh", "-c", 'mount -t tmpfs -o size=700k tmpfs "$0"', disk], capture_output=True).returncode:
        pytest.skip("cannot mount a small disk")
    try:
        assert "No space left" in study.run(succeeds=False)
        subprocess.run(["mount", "-o", "remount,size=50m", disk], check=True)
        study.run()
        assert study.tables() == first_run[1]
    finally:
        subprocess.run(["umount", disk], check=True)
