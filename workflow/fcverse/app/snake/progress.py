"""Under `fcverse run`, one line of progress in place of Snakemake's account of every job."""

import logging
import os
import sys
import time
from functools import cached_property
from typing import Any

from fcverse.engine.plans import result_path
from fcverse.pipeline.costs import estimate
from fcverse.pipeline.plan import Plan

ASKED = "FCVERSE_PROGRESS"
"""The environment variable by which the command line asks for it."""
QUIET_SECONDS = 30
"""Between lines, when the output is not a terminal."""


def show_progress(workflow: Any, plan: Plan) -> None:
    if os.environ.pop(ASKED, None):
        logger = workflow.logger_manager.logger
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(
                    lambda record: (workflow.scheduler is None and record.levelno > logging.INFO) or _is_fatal(record)
                )
        logger.addHandler(Progress(workflow, plan))


def _is_fatal(record: logging.LogRecord) -> bool:
    """An error of Snakemake's own, such as a refused submission. A failed job is reported when the run ends."""
    routine = ("RuleException", "CalledProcessError", "did not complete successfully", "job execution failed")
    is_error = record.levelno >= logging.ERROR and str(getattr(record, "event", "")) != "job_error"
    return is_error and not any(words in record.getMessage() for words in routine)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Progress(logging.Handler):
    """The time left is the expected cost of the jobs to come, at the pace of those that are done."""

    def __init__(self, workflow: Any, plan: Plan) -> None:
        super().__init__()
        self._workflow, self._plan = workflow, plan
        self._started = self._shown = time.monotonic()
        self._done, self._spent, self._failed = 0, 0.0, set[int]()

    @cached_property
    def _expected(self) -> dict[int, float]:
        self._started = time.monotonic()
        seconds = {
            str(result_path(self._plan.root, job.name)): estimate(job).seconds for job in self._plan.jobs.values()
        }
        jobs = self._workflow.dag.needrun_jobs(exclude_finished=False)
        return {job.jobid: seconds.get(str(job.output[0]), 0.0) for job in jobs if job.output}

    def emit(self, record: logging.LogRecord) -> None:
        event, details = str(getattr(record, "event", "")), vars(record)
        if event == "job_finished" and details["job_id"] in self._expected:
            self._done += 1
            self._spent += self._expected[details["job_id"]]
            self._failed.discard(details["job_id"])
        elif event == "job_error":
            self._failed.add(details["jobid"])
        elif event != "job_started" or "_expected" in vars(self):
            return
        self._show()

    def _show(self) -> None:
        total, now, terminal = len(self._expected), time.monotonic(), sys.stderr.isatty()
        if not terminal and 0 < self._done < total and now - self._shown < QUIET_SECONDS:
            return
        self._shown, line = now, f"{self._done} of {total} jobs done"
        if self._failed:
            line += f", {len(self._failed)} failed"
        if self._spent and self._done < total:
            left = (now - self._started) * (sum(self._expected.values()) / self._spent - 1)
            line += f", about {duration(left)} left"
        print(f"\r\x1b[K{line}" if terminal else line, end="" if terminal else "\n", file=sys.stderr, flush=True)
