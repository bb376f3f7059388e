from threading import Semaphore
from types import SimpleNamespace

import pytest
import snakemake
from snakemake.scheduling.job_scheduler import JobScheduler

from fcverse.app.snake.timers import keep_one_timer


@pytest.mark.skipif(not snakemake.__version__.startswith("9.27."), reason="only 9.27 is patched")
def test_many_requests_wake_the_scheduler_once():
    assert "_schedule_reevalutation" in JobScheduler.schedule.__code__.co_names, "Snakemake no longer needs this"
    keep_one_timer()
    scheduler = SimpleNamespace(_open_jobs=Semaphore(0))
    timers = []
    for delay in (600, 600, 0):
        JobScheduler._schedule_reevalutation(scheduler, delay)
        timers.append(scheduler.fcverse_timer)
    for timer in timers:
        timer.join()
    assert [scheduler._open_jobs.acquire(blocking=False) for _ in range(2)] == [True, False]
