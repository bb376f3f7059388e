"""Keeps Snakemake's scheduler from waking ever more often as a run goes on.

In 9.27, each round of scheduling sets a timer for the next, and each finished job starts one more such chain. After
n jobs it wakes n times a second and takes a whole core. Pending timers also delay the exit. One timer is enough.
"""

from threading import Timer
from typing import Any

import snakemake
from snakemake.scheduling.job_scheduler import JobScheduler


def keep_one_timer() -> None:
    """Only in the releases that are known to have the fault."""
    if snakemake.__version__.startswith("9.27."):
        JobScheduler._schedule_reevalutation = _wake_after


def _wake_after(scheduler: Any, delay: float) -> None:
    if pending := getattr(scheduler, "fcverse_timer", None):
        pending.cancel()
    scheduler.fcverse_timer = timer = Timer(delay, scheduler._open_jobs.release)
    timer.daemon = True
    timer.start()
