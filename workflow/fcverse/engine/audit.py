"""Finds the results on disk that must not be reused: stale, foreign, partial, cut short or corrupt."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from fcverse.core.atomic import write_bytes
from fcverse.engine.plans import Job, result_path
from fcverse.engine.results import Damaged
from fcverse.engine.state import open_current


def audit(root: Path, jobs: Iterable[Job], trust_since: float = float("inf")) -> dict[str, float]:
    """The jobs whose file exists but is not their current result, each with that file's modification time.

    A file is read in full once; a ledger then vouches for it until its size or time changes.
    Files written since `trust_since`, by the caller's own run, have only their stamp read.
    """
    ledger = root / ".audited.json"
    known = json.loads(ledger.read_bytes()) if ledger.is_file() else {}
    sound, unsound = {}, {}
    for job in jobs:
        try:
            found = result_path(root, job.name).stat()
        except (FileNotFoundError, NotADirectoryError):
            continue
        entry = [job.key, found.st_size, found.st_mtime_ns]
        if known.get(job.name) == entry or _is_sound(root, job, found, trust_since):
            sound[job.name] = entry
        else:
            unsound[job.name] = found.st_mtime
    if any(known.get(name) != entry for name, entry in sound.items()):
        write_bytes(ledger, json.dumps(known | sound).encode())
    return unsound


def _is_sound(root: Path, job: Job, found: os.stat_result, trust_since: float) -> bool:
    try:
        with open_current(root, job) as result:
            if found.st_mtime < trust_since:
                result.verify()
            return not result.stamp["partial"]
    except (Damaged, OSError):
        return False
