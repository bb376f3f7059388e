"""Runs a bundle, or one job: `python -m fcverse.engine.worker ROOT PLAN NAME [ATTEMPT]`.

The jobs run in a child process. If one of them kills it, as by running out of memory, a new child carries on with
the rest. A bundle succeeds even so, since Snakemake would otherwise hold back all that follows it. Only while
retries are left does it fail, and the retry then runs just the jobs that have no result.
"""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from fcverse.engine.bundles import Schedule
from fcverse.engine.jobs import Job, log_path
from fcverse.engine.perform import attempt
from fcverse.engine.results import Damaged
from fcverse.engine.state import FAILED, logged_state, open_current
from fcverse.engine.stored import StoredPlan
from fcverse.engine.task import Task

BUNDLE = "bundle/"
SUMMARIES = "summaries"
"""The bundle that sums up a study from what exists, after a failure."""
DONE, FAILS, WAITS = "done", "failed", "waits"


@dataclass(frozen=True)
class Assignment:
    root: Path
    plan_file: Path
    jobs: Sequence[str]
    afresh: bool = False
    alone: bool = False
    """One job, asked for by its target. It always runs, and only if all that it needs is whole."""
    keeps_partial: bool = False


def supervise(work: Assignment) -> bool:
    """Says whether every job has a result. A bundle prints a line for each, from which a run shows its progress."""
    plan = StoredPlan(work.plan_file)
    waiting, whole = _suspects_last(work.root, [plan.job(name) for name in work.jobs]), True
    while waiting:
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            os.close(reading)
            _work_through(work, waiting, os.fdopen(writing, "wb", buffering=0))
        os.close(writing)
        with os.fdopen(reading) as outcomes:
            for line in outcomes:
                whole &= _report(work, waiting.pop(0), line.strip())
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code == -signal.SIGINT:
            return False
        if waiting:
            job = waiting.pop(0)
            how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"ended with code {code}"
            with log_path(work.root, job.name).open("a") as log:
                print(f"\n{FAILED}its process {how}{', as when memory runs out' * (code == -signal.SIGKILL)}", file=log)
            whole &= _report(work, job, FAILS)
    return whole


def _report(work: Assignment, job: Job, outcome: str) -> bool:
    if not work.alone:
        print(outcome, job.name, flush=True)
    return outcome == DONE


def _suspects_last(root: Path, jobs: list[Job]) -> list[Job]:
    """A cluster may kill the whole bundle for one job's sake. That job, and what needs it, then waits for the rest."""
    late = set[str]()
    for job in jobs:
        if logged_state(root, job).status == "started" or not late.isdisjoint(job.needs.values()):
            late.add(job.name)
    return sorted(jobs, key=lambda job: job.name in late)


def _work_through(work: Assignment, jobs: Sequence[Job], outcomes: BinaryIO) -> None:
    """In the child. It never returns."""
    code, own_log = 1, os.dup(2)
    try:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        plan = StoredPlan(work.plan_file)
        for job in jobs:
            outcomes.write(f"{_run(work, plan, job)}\n".encode())
        code = 0
    except OSError as error:  # not even the job's log can be written
        os.write(own_log, f"{FAILED}{error}\n".encode())
    finally:
        os._exit(code)


def _run(work: Assignment, plan: StoredPlan, job: Job) -> str:
    own = None if work.alone else _stamp(work.root, job)
    if own and own["run"] == plan.run and (work.keeps_partial or not own["partial"]):
        return DONE
    partial, reason = False, ""
    for name in dict.fromkeys(job.needs.values()):
        stamp = _stamp(work.root, plan.job(name))
        partial |= stamp is None or stamp["partial"]
        if (stamp is None and not job.gathers) or (partial and work.alone):
            if work.alone:
                print(f"{name} has no whole result, so {job.name} cannot run.", flush=True)
            return WAITS
        if stamp and not job.gathers:
            reason = reason or stamp["reason"]
    log = log_path(work.root, job.name)
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    return DONE if attempt(Task(work.root, plan, job, partial, work.afresh), reason) else FAILS


def _stamp(root: Path, job: Job) -> dict[str, Any] | None:
    try:
        with open_current(root, job) as result:
            return result.stamp
    except (FileNotFoundError, Damaged):
        return None


def main(root: str, plan: str, name: str, attempts: str = "1") -> int:
    schedule = Schedule.beside(Path(plan))
    if not name.startswith(BUNDLE):
        return int(not supervise(Assignment(Path(root), Path(plan), [name], schedule.afresh, alone=True)))
    name = name.removeprefix(BUNDLE)
    work = Assignment(
        Path(root), Path(plan), schedule.bundles[name].jobs, schedule.afresh, keeps_partial=name == SUMMARIES
    )
    return int(not supervise(work) and int(attempts) <= schedule.retries)


if __name__ == "__main__":
    # Collecting garbage during numba's import, and taking it apart at exit, would be 40% of a small job's time.
    gc.set_threshold(100_000)
    code = main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(code)
