"""Keeps the work on each scan when a job runs again because other scans were added, changed or removed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcverse.engine.jobs import digest
from fcverse.engine.results import Result, Writer
from fcverse.engine.task import Task

Arrays = Mapping[str, NDArray[Any]]


class Reuse:
    """A scan's key is a digest of what it was made from, and of this job's code and options.

    A result's note `keys` lists them in the order of its scans, and the next stage builds its own on them.

    A user's function may depend on what no key shows, such as a library or a variable of the environment. So its
    scans are all computed together, and never mixed with those of an earlier run.
    """

    def __init__(self, task: Task) -> None:
        self._recipe = [task.job.key] if task.runs_user_code else [task.job.origin.code, task.job.origin.options]
        self.earlier: Result | None = task.earlier()
        self._rows = {key: row for row, key in enumerate(self.earlier.note("keys") if self.earlier else ())}

    def key(self, made_from: Any) -> str:
        return digest([self._recipe, made_from])

    def row(self, key: str) -> int | None:
        """The place of this very scan in the earlier result, if it is there."""
        return self._rows.get(key)

    def arrays(self, out: Writer, made_from: Sequence[str], compute: Callable[[list[int]], Arrays]) -> Arrays:
        """Arrays with a row for each scan, of which `compute` is asked only for the new ones. Notes the keys."""
        keys = list(map(self.key, made_from))
        out.note("keys", keys)
        new = [place for place, key in enumerate(keys) if key not in self._rows]
        found = compute(new or [0])  # one scan at least, which tells the names of the arrays
        if len(new) == len(keys) or self.earlier is None:
            return found
        print(f"{len(keys) - len(new)} of {len(keys)} scans are kept from the earlier result.")
        whole = {name: self.earlier[name][[self._rows.get(key, 0) for key in keys]] for name in found}
        for name, values in whole.items():
            values[new or [0]] = np.asarray(found[name])
        return whole
