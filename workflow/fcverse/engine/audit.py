"""Finds the jobs that must run, and why."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from fcverse.core.atomic import write_bytes
from fcverse.engine.contents import file_hash, read_ledger
from fcverse.engine.jobs import Job, Origin, result_path
from fcverse.engine.results import FORMAT, Damaged, Result

MISSING = "it has no result"
CHANGED = Origin("its code changed", "its options changed", "its data changed", "an earlier stage changed")


def audit(root: Path, jobs: Iterable[Job], trusted_run: str = "") -> dict[str, str]:
    """For each job that has no sound and current result, the reason.

    A file is read in full once; a ledger then vouches for it until its size or time changes. Those that the caller's
    own run has just written have only their stamp read.
    """
    ledger = root / ".audited.json"
    known, sound, reasons = read_ledger(ledger), {}, {}
    for job in jobs:
        try:
            found = os.stat(f"{root}/{job.name}.npz")  # noqa: PTH116 (a Path for each of 100,000 jobs takes seconds)
            entry = [job.key, found.st_size, found.st_mtime_ns]
            if known.get(job.name) == entry:
                continue
            with Result(result_path(root, job.name)) as result:
                if reason := _fault(root, job, result, trusted_run):
                    reasons[job.name] = reason
                elif not result.stamp["published"]:
                    sound[job.name] = entry
        except (FileNotFoundError, NotADirectoryError):
            reasons[job.name] = MISSING
        except (Damaged, OSError):
            reasons[job.name] = "its result is damaged"
    if sound:
        write_bytes(ledger, json.dumps(known | sound).encode())
    return reasons


def _fault(root: Path, job: Job, result: Result, trusted_run: str) -> str:
    stamp = result.stamp
    if stamp["format"] != FORMAT:
        return "another release of fcverse made its result"
    if stamp["key"] != job.key:
        differences = (why for why, old, new in zip(CHANGED, stamp["origin"], job.origin, strict=True) if old != new)
        return next(differences, "its result is another job's")
    if stamp["partial"]:
        return "it last ran after a failure"
    if stamp.get("lacks"):
        return "it lacks a part that could not be made"
    if stamp["run"] != trusted_run:
        result.verify()
    for path, written in stamp["published"].items():
        if not (root / path).is_file() or file_hash(root / path) != written:
            return f"{path} is missing or was changed"
    return ""
