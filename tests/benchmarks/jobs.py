"""Real jobs of a real plan, run and timed one by one."""

import contextlib
import io
import resource
import subprocess
import sys

import numpy as np
import yaml

from fcverse.app.whole import plan_study, store
from fcverse.engine.job import perform
from fcverse.engine.jobs import StoredPlan
from fcverse.engine.task import Task
from fcverse.study.files import read_study_files
from harness import cpu_seconds


def write_study(folder, scans, **config):
    """A study of these series at HCP's TR, with up to 8 scans a subject: 2 visits x 2 sessions x 2 runs."""
    folder.mkdir(parents=True)
    lines, random = ["subject\tvisit\tsession\trun\ttr\tmean_fd\tpath"], np.random.default_rng(0)
    for index, series in enumerate(scans):
        np.save(folder / f"{index}.npy", series.astype(np.float32))
        place = [index // 8, index // 4 % 2, index // 2 % 2, index % 2]
        lines.append("\t".join(map(str, [*place, 0.72, random.lognormal(-2, 0.3), f"{index}.npy"])))
    (folder / "scans.tsv").write_text("\n".join(lines))
    (folder / "parcels.tsv").write_text("\n".join(["name", *(f"p{n}" for n in range(series.shape[1]))]))
    config = {"name": "bench", "scans": "scans.tsv", "parcellations": {"all": {"parcels": "parcels.tsv"}}} | config
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    return folder / "study.yaml"


def tasks(study_file):
    """In an order in which they can run."""
    files, folder = read_study_files([study_file]), study_file.parent
    study, plan = plan_study(files.merged(), files)
    stored = StoredPlan(store(study, plan, folder, remember_batches=False))
    return [Task(folder / plan.root, stored, job) for job in plan.jobs.values()]


def work_seconds(task):
    """CPU time in this process, so with no start-up."""
    with contextlib.redirect_stdout(io.StringIO()):
        return cpu_seconds(lambda: perform(task), 1)


def process_seconds(words, folder):
    """CPU time of a Python command and all that it starts."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, words)], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def job_seconds(task):
    """CPU time as a process of its own, as Snakemake runs it."""
    return process_seconds(
        ["-P", "-m", "fcverse.engine.job", task.root, task.plan.path, task.job.name], task.root.parents[1]
    )
