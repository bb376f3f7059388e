"""Asks SLURM about a run's jobs, and deals with those that a dead run has left in the queue."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from fcverse.core.atomic import write_bytes
from fcverse.core.errors import InputError
from fcverse.core.folders import state_folder
from fcverse.core.wording import counted

RECORD = "slurm.json"
ENDED = (
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
)
_ASKS_TOO_MUCH = re.compile(
    r"Partition(Config|NodeLimit|TimeLimit)|BadConstraints|MaxMemPerLimit|(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?"
)


class Queued(NamedTuple):
    state: str
    reason: str
    partition: str

    @property
    def cannot_start(self) -> bool:
        """By default SLURM accepts a job that asks for more than is allowed, and leaves it waiting for ever."""
        return self.state == "PENDING" and bool(_ASKS_TOO_MUCH.fullmatch(self.reason))


@dataclass
class Submissions:
    """The SLURM jobs of one run. It is stored beside the run's plan while any may be in the queue."""

    name: str
    """Every job of the run has it."""
    command: str
    """A digest of the study and the command line."""
    clusters: list[str] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        write_bytes(folder / RECORD, json.dumps(asdict(self)).encode())

    @classmethod
    def of_study(cls, root: Path) -> list[Self]:
        """None on a machine without SLURM, to which the study was copied."""
        records = state_folder(root).glob(f"runs/*/{RECORD}") if shutil.which("squeue") else ()
        return [cls(**json.loads(path.read_bytes())) for path in records]

    def jobs(self) -> dict[str, Queued] | None:
        """By id, with those that have ended lately. None if SLURM does not answer."""
        options = ["--noheader", "--all", "--array", "--states=all", "--format=%i|%T|%r|%P", "--name", self.name]
        if (said := self.ask("squeue", *options)) is None:
            return None
        rows = (line.strip().split("|") for line in said.splitlines())
        return {row[0]: Queued(*row[1:]) for row in rows if len(row) == 4}

    def cancel(self, *ids: str) -> None:
        """With no id, all of them."""
        self.ask("scancel", *(ids or ["--name", self.name]))

    def ask(self, program: str, *words: str) -> str | None:
        """Variables such as SQUEUE_PARTITION would hide jobs, so they are not passed on."""
        clusters = ["--clusters", ",".join(self.clusters)] if self.clusters else []
        plain = {name: value for name, value in os.environ.items() if not name.startswith(f"{program.upper()}_")}
        try:
            done = subprocess.run([program, *clusters, *words], env=plain, capture_output=True, text=True, timeout=60)
        except (OSError, subprocess.TimeoutExpired):
            return None
        return None if done.returncode else done.stdout


def has_queued_jobs(root: Path) -> bool:
    queues = (run.jobs() or {} for run in Submissions.of_study(root))
    return any(job.state not in ENDED for queue in queues for job in queue.values())


def outlast_orphans(root: Path, command: str) -> None:
    """Return once no job of a dead run is left in the queue, so that no work is submitted twice.

    Jobs of the same command are waited for, which keeps their work and their place in the queue. Others are cancelled.
    """
    for run in Submissions.of_study(root):
        if not (jobs := _live_jobs(root, run)):
            continue
        left = f"Note: a run that was cut off left {counted(len(jobs), 'job')} in SLURM's queue."
        if run.command == command:
            print(f"{left} This run waits for that work. To cancel it: scancel --name {run.name}", file=sys.stderr)
        else:
            print(f"{left} That work is cancelled, as the study or the command has changed.", file=sys.stderr)
        pause = 1.0
        while jobs:
            if unwanted := [number for number, job in jobs.items() if job.cannot_start or run.command != command]:
                run.cancel(*unwanted)
            time.sleep(pause)
            jobs, pause = _live_jobs(root, run), min(1.2 * pause, 60)


def _live_jobs(root: Path, run: Submissions) -> dict[str, Queued]:
    if (jobs := run.jobs()) is None:
        raise InputError(
            "a run that was cut off may have left jobs in SLURM's queue, and squeue does not answer. Try again "
            f"later. If you know that none is left, delete {state_folder(root) / 'runs'}."
        )
    return {number: job for number, job in jobs.items() if job.state not in ENDED}
