"""What has become of a job, as its result and its log tell."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fcverse.engine.plans import Job, log_path, result_path
from fcverse.engine.results import Damaged, Result

FAILED = "FAILED: "


@dataclass(frozen=True)
class State:
    status: Literal["ok", "skipped", "failed", "started", "pending"]
    """`started` means that the log stops short: the job is still running, or was killed."""
    reason: str = ""


def open_current(root: Path, job: Job) -> Result:
    """The job's result, after checking that this very job made it."""
    result = Result(result_path(root, job.name))
    if result.stamp.get("key") != job.key:
        raise Damaged(result.path, "was made from other data, options or code")
    return result


def state_of(root: Path, job: Job) -> State:
    try:
        with open_current(root, job) as result:
            return State(result.stamp["status"], result.stamp["reason"])
    except (FileNotFoundError, Damaged):
        pass
    log = log_path(root, job.name)
    text = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
    if not text.startswith(opening_line(job)) or text.endswith("DONE\n"):
        return State("pending")
    _, failed, reason = text.rpartition(f"\n{FAILED}")
    return State("failed", " ".join(reason.split())) if failed else State("started")


def opening_line(job: Job) -> str:
    """How the log of this very job begins."""
    return json.dumps({"job": job.name, "key": job.key})
