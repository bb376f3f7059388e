"""Under `fcverse run`, one line of progress in place of Snakemake's account of every job.

That account is set aside whole, and shown if the run fails for a reason that no job's log gives.
"""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Thread
from typing import IO

from fcverse.core.wording import duration
from fcverse.engine.jobs import Job
from fcverse.engine.state import FAILED
from fcverse.engine.worker import DONE, FAILS

ASKED = "FCVERSE_PROGRESS"
"""The environment variable by which the command line asks for it."""
QUIET_SECONDS = 30
"""Between lines, when the output is not a terminal."""
SHOWN_LINES = 60


class Terminal:
    def __init__(self) -> None:
        self._own: IO[str] | None = None
        self._ended = Event()
        self._follower: Thread | None = None

    def take_over(self) -> None:
        if os.environ.pop(ASKED, None):
            sys.stderr.flush()
            self._own, self._aside = os.fdopen(os.dup(2), "w"), TemporaryFile()  # noqa: SIM115 (lasts until exit)
            os.dup2(self._aside.fileno(), 2)

    def say(self, line: str) -> None:
        print(line, file=self._own or sys.stderr, flush=True)

    def follow(self, folder: Path, jobs: Mapping[str, Job]) -> None:
        """Each bundle's log in the folder has a line for each job that has ended."""
        if self._own and jobs:
            self._follower = Thread(target=self._follow, args=(self._own, folder, jobs), daemon=True)
            self._follower.start()

    def hand_back(self, folder: Path, show_snakemake: bool) -> None:
        self._ended.set()
        if self._follower:
            self._follower.join()
        if self._own:
            sys.stderr.flush()
            os.dup2(self._own.fileno(), 2)
            self._aside.seek(0)
            said = self._aside.read().decode(errors="replace").splitlines()
            if show_snakemake:
                print("", *said[-SHOWN_LINES:], sep="\n", file=sys.stderr)
        for line in dict.fromkeys(line for line in _lines(folder) if line.startswith(FAILED)):
            print(line, file=sys.stderr)

    def _follow(self, own: IO[str], folder: Path, jobs: Mapping[str, Job]) -> None:
        """The time left is the expected cost of the jobs to come, at the pace of those that have ended."""
        started, total, last = time.monotonic(), sum(job.cost.seconds for job in jobs.values()), False
        shown = ""
        while True:
            ended = {name: how for how, _, name in (line.partition(" ") for line in _lines(folder)) if name in jobs}
            done, failed = (list(ended.values()).count(how) for how in (DONE, FAILS))
            line = f"{done} of {len(jobs)} jobs done" + f", {failed} failed" * bool(failed)
            if len(ended) < len(jobs) and not last and (spent := sum(jobs[name].cost.seconds for name in ended)):
                line += f", about {duration((time.monotonic() - started) * (total / spent - 1))} left"
            if line != shown:
                own.write(f"\r\x1b[K{line}" if own.isatty() else f"{line}\n")
                own.flush()
            shown = line
            if last:
                own.write("\n" * own.isatty())
                own.flush()
                return
            last = self._ended.wait(1 + len(jobs) / 2000 if own.isatty() else QUIET_SECONDS)


def _lines(folder: Path) -> list[str]:
    lines = []
    for log in folder.glob("*.log"):
        with suppress(FileNotFoundError):  # Snakemake removes a log before a retry
            lines += log.read_text(errors="replace").splitlines()
    return lines
