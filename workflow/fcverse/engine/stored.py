"""The file through which the main process hands its plan to the jobs."""

import json
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from fcverse.core.atomic import replacing
from fcverse.engine.jobs import Cost, Job, Origin, Size
from fcverse.engine.specs import SHARED

_adapter = cache(TypeAdapter)


class StoredPlan:
    """Looks up one entry without reading the rest. Its folder belongs to one run, and is named after it."""

    def __init__(self, path: Path) -> None:
        self.path, self.run = path, path.parent.name
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True, check_same_thread=False)
        self.job = cache(self._job)
        self.spec: Callable[[str, Any], Any] = lru_cache(64)(self._spec)

    def entry(self, name: str) -> Any:
        found = self._database.execute("SELECT value FROM entry WHERE name = ?", (name,)).fetchone()
        if found is None:
            raise KeyError(name)
        return json.loads(found[0])

    def _job(self, name: str) -> Job:
        fields = self.entry(name)
        typed = {"origin": Origin(*fields["origin"]), "size": Size(*fields["size"]), "cost": Cost(*fields["cost"])}
        return Job(**fields | typed)

    def _spec(self, name: str, kind: Any) -> Any:
        if (fields := self.entry(name)["value"]) is None:
            return None
        shared = {key: value[SHARED] for key, value in fields.items() if isinstance(value, dict) and SHARED in value}
        return _adapter(kind).validate_python(fields | {key: self.entry(name) for key, name in shared.items()})


def store_plan(path: Path, entries: Iterable[tuple[str, str]]) -> StoredPlan:
    """`entries` are names with their JSON."""
    with replacing(path) as draft, closing(sqlite3.connect(f"{draft.absolute().as_uri()}?nolock=1", uri=True)) as out:
        out.execute("CREATE TABLE entry (name TEXT PRIMARY KEY, value TEXT)")
        out.executemany("INSERT INTO entry VALUES (?, ?)", entries)
        out.commit()
    return StoredPlan(path)
