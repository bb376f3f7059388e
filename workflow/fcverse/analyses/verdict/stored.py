"""The finished cells of a study, as the jobs that compare them read them back."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fcverse.core.arrays import Ints
from fcverse.engine.plans import SHARED
from fcverse.engine.task import Task
from fcverse.pipeline.records import IDENTITY
from fcverse.pipeline.sheets import design_of
from fcverse.stats.design import Design

Scans = frozenset[tuple[str, ...]]


@dataclass(frozen=True)
class Source:
    """The scans of one FC result, which all the cells below it have."""

    keys: list[tuple[str, ...]]
    design: Design

    def rows(self, scans: Scans) -> Ints:
        """In one order for every source, whatever the order of its own scans."""
        found = (row for row, key in enumerate(self.keys) if key in scans)
        return np.array(sorted(found, key=self.keys.__getitem__), dtype=np.int64)


@dataclass(frozen=True)
class Stored:
    """A distinct cell. `job` scored it, and `values` is its FC or metrics job; both are roles of the task."""

    id: str
    place: dict[str, str]
    job: str
    values: str
    flags: list[str]
    noise: bool
    scans: Scans
    """Those with a value: an empty graph has none."""
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)


class Finished:
    """`by_source` holds the cells that have a result, under their FC job. `missing` counts the unfinished."""

    def __init__(self, task: Task, cells: Sequence[Mapping[str, Any]]) -> None:
        self.task, self.missing = task, 0
        self.sources: dict[str, Source] = {}
        self.by_source = defaultdict[str, list[Stored]](list)
        self._sheets: dict[str, Any] = {}
        self._scans: dict[tuple[str, bytes], Scans] = {}
        self._distinct: dict[Scans, Scans] = {}
        by_job: dict[str, Stored | None] = {}
        unfinished = set()
        for cell in cells:
            if (job := cell["job"]) not in by_job:
                try:
                    by_job[job] = self._read(cell)
                except FileNotFoundError:
                    by_job[job] = None
                    unfinished.add(job)
            elif first := by_job[job]:
                first.aliases[cell["id"]] = cell["place"]
            self.missing += job in unfinished

    def __iter__(self) -> Iterator[Stored]:
        return (cell for cells in self.by_source.values() for cell in cells)

    def first_with(self, scans: Scans) -> tuple[str, Stored]:
        """The first cell that has all these scans, and its FC job."""
        return next((fc, cell) for fc, cells in self.by_source.items() for cell in cells if scans <= cell.scans)

    def design(self, scans: Scans) -> Design:
        source = self.sources[self.first_with(scans)[0]]
        return source.design.take(source.rows(scans))

    def _read(self, cell: Mapping[str, Any]) -> Stored | None:
        """None for a skipped cell. After a failure, raises FileNotFoundError for one with no current result."""
        scored = self.task.open_if_made(cell["job"])
        if scored is None:
            raise FileNotFoundError(cell["job"])
        with scored:
            if scored.skipped:
                return None
            flags, fc = scored.note("cell")["flags"], cell["fc"]
            if fc not in self.sources:
                self.sources[fc] = self._source(scored.note("scans"), self.task.need(cell["job"]).spec["sheet"][SHARED])
        measured = self.task.open_if_made(cell["values"])
        if measured is None:
            raise FileNotFoundError(cell["values"])
        keys = self.sources[fc].keys
        with measured:
            present = np.ones(len(keys), dtype=bool) if cell["values"] == fc else measured["graphs/cost"] > 0
        if (pattern := (fc, present.tobytes())) not in self._scans:
            scans = frozenset(keys[row] for row in np.flatnonzero(present))
            self._scans[pattern] = self._distinct.setdefault(scans, scans)
        stored = Stored(
            cell["id"], cell["place"], cell["job"], cell["values"], flags, cell["noise"], self._scans[pattern]
        )
        self.by_source[fc].append(stored)
        return stored

    def _source(self, records: Sequence[Mapping[str, Any]], sheet: str) -> Source:
        if sheet not in self._sheets:
            self._sheets[sheet] = self.task.plan.entry(sheet)
        keys = [tuple(record[column] for column in IDENTITY) for record in records]
        return Source(keys, design_of(self._sheets[sheet], [dict(record) for record in records]))
