"""Names each of the user's files by its bytes, so that moving, copying or touching one changes no key."""

import json
import os
import time
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from fcverse.core.atomic import write_bytes
from fcverse.engine.jobs import digest

LARGE_BYTES = 16_000_000
SAMPLED_BYTES = 16_384
SETTLED_SECONDS = 2
"""A file that changed more recently could change again without its times showing it."""


class Contents:
    """A file is hashed once, and then known by its size, times and inode.

    Hashing a cohort's images would take the planner hours. So a large file that is new gets a provisional name, and
    the job that reads it records its hash under that name. If the file later turns up elsewhere, or with other times,
    it is hashed, and gets the same name back.
    """

    def __init__(self, root: Path) -> None:
        self._root, self._known = root, read_ledger(root / ".contents.json")
        self._seen: dict[str, str] = {}
        self.keys: dict[Path, str] = {}
        self.stats: dict[Path, list[int]] = {}
        self.generated: Path | None = None
        """A folder whose files a job of the study writes. They count through that job's key."""

    def key(self, path: Path) -> str:
        if self.generated and path.is_relative_to(self.generated):
            return path.name
        if path not in self.keys:
            found = path.stat()
            signature = f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino}"
            large = found.st_size > LARGE_BYTES
            key = self._known.get(signature) or (self._name(path, signature) if large else file_hash(path))
            self.keys[path], self.stats[path] = key, [found.st_size, found.st_mtime_ns]
            if abs(time.time() - found.st_ctime) > SETTLED_SECONDS:
                self._seen[signature] = key
        return self.keys[path]

    def remember(self) -> None:
        if self._seen != self._known:
            write_bytes(self._root / ".contents.json", json.dumps(self._seen).encode())

    def _name(self, path: Path, signature: str) -> str:
        with path.open("rb") as file:
            head = file.read(SAMPLED_BYTES)
            end = file.seek(-SAMPLED_BYTES, os.SEEK_END)
            sample = sha256(head + file.read() + str(end).encode()).hexdigest()[:16]
        provisional, records = digest(signature)[:8], self._root / ".hashes" / sample
        if alike := sorted(records.glob("[!.]*")):
            whole = file_hash(path)
            provisional = next((one.name for one in alike if one.read_text() == whole), provisional)
        return f"{sample}/{provisional}"


def record_hash(root: Path, path: Path, key: str) -> None:
    """For the job that has just read a file: if it has a provisional name, note what that name stands for."""
    if "/" in key and not (record := root / ".hashes" / key).exists():
        write_bytes(record, file_hash(path).encode())


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:20]


def read_ledger(path: Path) -> dict[str, Any]:
    """One that is lost or damaged costs only the time to make it again."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
