"""A job's description, and the file through which the main process hands all of them to the jobs."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from fcverse.core.atomic import replacing

SHARED = "shared:"


def canonical(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def digest(value: Any) -> str:
    return sha256(canonical(value).encode()).hexdigest()[:20]


def result_path(root: Path, name: str) -> Path:
    return root / f"{name}.npz"


def log_path(root: Path, name: str) -> Path:
    return root / "logs" / f"{name}.log"


class Size(NamedTuple):
    """Roughly how much data a job sees."""

    scans: int = 1
    frames: int = 1
    parcels: int = 1


@dataclass(frozen=True)
class Job:
    """One run of one script."""

    name: str
    """The stage, then its levels, joined by slashes. The script, the result and the log are named after it."""
    key: str
    """A digest of the spec, the code and the keys of the needs. A result with this key is current."""
    spec: dict[str, Any]
    needs: dict[str, str] = field(default_factory=dict)
    """The names of the jobs whose results it reads, by role."""
    hints: dict[str, Any] = field(default_factory=dict)
    """What the script needs to know but its results do not depend on, such as where things are."""
    size: Size = field(default_factory=Size)
    gathers: bool = False
    """It sums up many jobs: it is not skipped with them, and after a failure it runs on what exists."""

    @property
    def stage(self) -> str:
        return self.name.partition("/")[0]


class StoredPlan:
    """Looks up one entry without reading the rest."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True, check_same_thread=False)
        self.job = cache(self._job)

    def entry(self, name: str) -> Any:
        found = self._database.execute("SELECT value FROM entry WHERE name = ?", (name,)).fetchone()
        if found is None:
            raise KeyError(name)
        return json.loads(found[0])

    def _job(self, name: str) -> Job:
        fields = self.entry(name)
        return Job(**{**fields, "size": Size(*fields["size"])})


def store_plan(folder: Path, entries: Iterable[tuple[str, Any]]) -> Path:
    """Write the entries to a file named after them, so that a new plan never disturbs a running one."""
    rows = [(name, canonical(value)) for name, value in entries]
    path = folder / f"{digest(rows)}.sqlite"
    if path.is_file():
        return path
    with replacing(path) as draft, closing(sqlite3.connect(f"{draft.absolute().as_uri()}?nolock=1", uri=True)) as out:
        out.execute("CREATE TABLE entry (name TEXT PRIMARY KEY, value TEXT)")
        out.executemany("INSERT INTO entry VALUES (?, ?)", rows)
        out.commit()
    return path
