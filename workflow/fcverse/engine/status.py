"""The status of a cell, which follows from its job and from those before it."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from fcverse.engine.plans import Job, log_path
from fcverse.engine.state import State, state_of

KILLED = "stopped before it finished: out of memory or time, or cancelled"


def statuses(root: Path, job_named: Callable[[str], Job], live: bool = False) -> Callable[[str], State]:
    """A function from a job's name to its state. A job that waits on a failed or running one shares its state.

    Unless a run is `live`, a job that started and never ended was killed.
    """

    @cache
    def status(name: str) -> State:
        job = job_named(name)
        state = state_of(root, job)
        if state.status == "failed" or (state.status == "started" and not live):
            return State("failed", f"{job.stage}: {state.reason or KILLED} (see {log_path(root, name)})")
        if state.status == "pending" and not job.gathers:
            before = [status(need) for need in job.needs.values()]
            return next(
                (found for wanted in ("failed", "started") for found in before if found.status == wanted), state
            )
        return state

    return status
