"""A study on a real SLURM, in a sandbox that has only loopback. It needs root, and the sandbox script."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fcverse.core.folders import WORKFLOW
from studies import simulated_study

SANDBOX = Path(os.environ.get("FCVERSE_SLURM_SANDBOX", WORKFLOW.parent / "shared" / "tools" / "slurm-sandbox"))
HUNGRY, SLOW = "fc/all/none/none/pearson", "fc/all/none/none/spearman"

# One job needs more memory than its first attempt gets. Another waits, the first time, to be cancelled.
MISHAPS = f"""
import os, pathlib, subprocess, sys, time
job = sys.orig_argv[-1]
if job in ({HUNGRY!r}, {SLOW!r}):
    with open(pathlib.Path(__file__).with_name(job.rpartition("/")[2]), "a") as attempts:
        first = attempts.tell() == 0
        asked = subprocess.check_output(["squeue", "-h", "--noconvert", "-o", "%m", "-j", os.environ["SLURM_JOB_ID"]])
        memory = int(asked.strip().rstrip(b"M"))
        print(os.environ["SLURM_JOB_ID"], memory, file=attempts)
    if job == {HUNGRY!r}:
        ballast = b"x" * ((memory if first else memory // 2) << 20)
    time.sleep(120 if first else 3)
"""


@pytest.fixture
def cluster():
    if os.geteuid() or not SANDBOX.is_file() or not all(map(shutil.which, ("sbatch", "munged", "ip"))):
        pytest.skip("no SLURM sandbox")
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        pytest.skip("no network namespaces")
    try:
        subprocess.run(["bash", SANDBOX, "up"], check=True, capture_output=True)
        yield ["bash", str(SANDBOX), "exec"]
    finally:
        subprocess.run(["bash", SANDBOX, "down"], capture_output=True)


def test_killed_and_cancelled_jobs_are_retried_alone_and_the_tables_equal_a_local_runs(tmp_path, cluster):
    grid = {"estimator": ["pearson", "spearman"]}
    study = simulated_study(tmp_path / "my study", grid=grid, verdict={"noise_control": False})
    study.run()
    local = study.tables()
    shutil.rmtree(study.root)

    (tmp_path / "sitecustomize.py").write_text(MISHAPS)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", "snakemake", "--snakefile", WORKFLOW / "Snakefile", "--configfile", study.file]
    command += ["--profile", WORKFLOW / "workflow/profiles/slurm", "--default-resources", "slurm_partition=main"]
    command += ["--slurm-no-account", "--slurm-init-seconds-before-status-checks", "1"]
    command += ["--seconds-between-status-checks", "1"]
    with (tmp_path / "said").open("w") as said:
        run = subprocess.Popen(
            [*cluster, *command], cwd=study.folder, env=os.environ | {"PYTHONPATH": path}, stdout=said, stderr=said
        )
    try:
        while run.poll() is None and not attempts(tmp_path, "spearman"):
            time.sleep(0.2)
        assert run.poll() is None, (tmp_path / "said").read_text()
        subprocess.run([*cluster, "scancel", attempts(tmp_path, "spearman")[0][0]], check=True)
        assert run.wait(600) == 0, (tmp_path / "said").read_text()
    finally:
        run.kill()

    assert study.tables() == local
    (_, first_memory), (_, second_memory) = attempts(tmp_path, "pearson")
    assert int(second_memory) == 2 * int(first_memory)
    assert len(attempts(tmp_path, "spearman")) == 2
    jobs = subprocess.run([*cluster, "squeue", "-h", "-t", "all", "-o", "%k"], capture_output=True, text=True).stdout
    assert jobs.count("rule_signals") == 1
    assert "rule_tables" not in jobs


def attempts(folder, name):
    path = folder / name
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []
