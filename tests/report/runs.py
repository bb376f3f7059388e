"""Runs in this process in which some jobs fail."""

import os
from contextlib import chdir

from fcverse.engine.jobs import log_path, result_path
from fcverse.engine.perform import perform
from fcverse.engine.state import FAILED, opening_line, state_of
from fcverse.engine.stored import store_plan
from fcverse.engine.task import Task


def run(study, failing=()):
    """A job whose name starts with one of `failing` fails, and the summaries run on the rest. Returns the jobs."""
    with chdir(study.folder):
        plan = study.plan()
        stored = store_plan(study.folder / os.urandom(4).hex() / "plan.sqlite", plan.entries())
        reasons = {}
        for name, job in plan.jobs.items():
            needs = [] if job.gathers else job.needs.values()
            if name.startswith(tuple(failing)):
                result_path(plan.root, name).unlink(missing_ok=True)
                (log := log_path(plan.root, name)).parent.mkdir(parents=True, exist_ok=True)
                log.write_text(f"{opening_line(job)}\n{FAILED}ZeroDivisionError: division by zero\n")
            elif all(need in reasons for need in needs):
                task = Task(plan.root, stored, job, partial=bool(failing) and job.gathers)
                perform(task, next(filter(None, map(reasons.get, needs)), ""))
                reasons[name] = state_of(plan.root, job).reason
    return plan.jobs
