"""A study on a real SLURM, in a sandbox that has only loopback. It needs root, and the sandbox script."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fcverse.app.snake.slurm import polling_note
from fcverse.core.folders import WORKFLOW
from studies import simulated_study, with_mishaps

SANDBOX = Path(os.environ.get("FCVERSE_SLURM_SANDBOX", WORKFLOW.parent / "shared" / "tools" / "slurm-sandbox"))
BROKEN, HUNGRY, SLOW = (f"fc/all/none/none/{name}" for name in ("ledoit_wolf", "pearson", "spearman"))

# Each attempt is noted. In its first, one job takes more memory than its bundle has, and another waits to be cancelled.
NOTED = """
import subprocess, time
with open(job.rpartition("/")[2] + ".attempts", "a") as attempts:
    first = attempts.tell() == 0
    asked = subprocess.check_output(["squeue", "-h", "--noconvert", "-o", "%m", "-j", os.environ["SLURM_JOB_ID"]])
    memory = int(asked.strip().rstrip(b"M"))
    print(os.environ["SLURM_JOB_ID"], memory, file=attempts)
"""
MISHAPS = {
    BROKEN: NOTED + "1 / 0",
    HUNGRY: NOTED + "ballast = b'x' * (memory * first << 20); time.sleep(120 * first)",
    SLOW: NOTED + "time.sleep(120 * first)",
}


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


def test_a_bundle_outlives_a_failing_cell_one_out_of_memory_and_a_cancellation(tmp_path, cluster):
    grid = {"estimator": ["ledoit_wolf", "pearson", "spearman", "shrinkage"]}
    study = simulated_study(tmp_path / "my study", grid=grid, verdict={"noise_control": False})
    study.perform()
    local = study.tables()
    shutil.rmtree(study.root)

    environment = with_mishaps(tmp_path, MISHAPS)
    with (tmp_path / "sitecustomize.py").open("a") as site:  # so small a study would stay on the login node
        site.write("if 'snakemake' in sys.orig_argv:\n    import fcverse.engine.bundles as bundles\n")
        site.write("    bundles.Bundle.is_light = property(lambda bundle: len(bundle.jobs) == 1)\n")
    command = [sys.executable, "-m", "snakemake", "--snakefile", WORKFLOW / "Snakefile", "--configfile", study.file]
    command += ["--profile", WORKFLOW / "workflow/profiles/slurm", "--default-resources", "slurm_partition=main"]
    command += ["--slurm-no-account", "--slurm-init-seconds-before-status-checks", "1"]
    command += ["--seconds-between-status-checks", "1"]
    with (tmp_path / "said").open("w") as said:
        run = subprocess.Popen(
            [*cluster, *command], cwd=study.folder, env=os.environ | environment, stdout=said, stderr=said
        )
    try:
        while run.poll() is None and not attempts(study, "spearman"):
            time.sleep(0.2)
        assert run.poll() is None, (tmp_path / "said").read_text()
        subprocess.run([*cluster, "scancel", attempts(study, "spearman")[0][0]], check=True)
        assert run.wait(600) == 1, (tmp_path / "said").read_text()
    finally:
        run.kill()

    statuses = study.table("cells").set_index("estimator").status.to_dict()
    assert statuses == dict.fromkeys(grid["estimator"], "ok") | {"ledoit_wolf": "failed"}
    (_, first_memory), *_, (_, last_memory) = attempts(study, "pearson")
    assert int(last_memory) >= 2 * int(first_memory)
    assert len(attempts(study, "spearman")) == 2
    jobs = subprocess.run([*cluster, "squeue", "-h", "-t", "all", "-o", "%k"], capture_output=True, text=True).stdout
    assert [job.partition("_wildcards")[0] for job in jobs.split()] == ["rule_bundle"] * 3

    assert study.would_run().keys() >= {BROKEN, "tables"}
    assert not study.would_run().keys() & {HUNGRY, SLOW}
    study.run()
    assert study.tables() == local


def attempts(study, name):
    path = study.folder / f"{name}.attempts"
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


@pytest.mark.parametrize(("age", "noted"), [(30, True), (300, False), (0, False)])
def test_a_cluster_that_soon_forgets_its_jobs_is_noticed(tmp_path, monkeypatch, age, noted):
    (tmp_path / "scontrol").write_text(f"#!/bin/sh\necho 'MinJobAge               = {age} sec'\n")
    (tmp_path / "scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert bool(polling_note()) == noted
