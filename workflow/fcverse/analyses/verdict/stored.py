"""The finished cells of a study, as the jobs that compare them read them back."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from fcverse.analyses.verdict.plan import Compared
from fcverse.core.arrays import Ints
from fcverse.engine.task import Task
from fcverse.pipeline.plan import Cell
from fcverse.pipeline.records import scans_of
from fcverse.pipeline.scores import ScoringSpec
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

    def __init__(self, task: Task, compared: Compared) -> None:
        self.task, self.missing, self._noise = task, 0, compared.noise
        self.sources: dict[str, Source] = {}
        self.by_source = defaultdict[str, list[Stored]](list)
        self._scans: dict[tuple[str, bytes], Scans] = {}
        self._distinct: dict[Scans, Scans] = {}
        by_job: dict[str, Stored | None] = {}
        unfinished = set()
        for cell in compared.cells:
            if (job := cell.job) not in by_job:
                try:
                    by_job[job] = self._read(cell)
                except FileNotFoundError:
                    by_job[job] = None
                    unfinished.add(job)
            elif first := by_job[job]:
                first.aliases[cell.id] = cell.place
            self.missing += job in unfinished

    def __iter__(self) -> Iterator[Stored]:
        return (cell for cells in self.by_source.values() for cell in cells)

    def first_with(self, scans: Scans) -> tuple[str, Stored]:
        """The first cell that has all these scans, and its FC job."""
        return next((fc, cell) for fc, cells in self.by_source.items() for cell in cells if scans <= cell.scans)

    def design(self, scans: Scans) -> Design:
        source = self.sources[self.first_with(scans)[0]]
        return source.design.take(source.rows(scans))

    def _read(self, cell: Cell) -> Stored | None:
        """None for a skipped cell. After a failure, raises FileNotFoundError for one with no current result."""
        scored = self.task.open_if_made(cell.job)
        if scored is None:
            raise FileNotFoundError(cell.job)
        with scored:
            if scored.skipped:
                return None
            flags, fc = scored.note("cell")["flags"], cell.fc
            if fc not in self.sources:
                records, sheet = scans_of(scored), self.task.spec_of(cell.job, ScoringSpec).sheet
                self.sources[fc] = Source([record.labels for record in records], sheet.design(records))
        measured = self.task.open_if_made(cell.values)
        if measured is None:
            raise FileNotFoundError(cell.values)
        keys = self.sources[fc].keys
        with measured:
            present = np.ones(len(keys), dtype=bool) if cell.values == fc else measured["graphs/cost"] > 0
        if (pattern := (fc, present.tobytes())) not in self._scans:
            scans = frozenset(keys[row] for row in np.flatnonzero(present))
            self._scans[pattern] = self._distinct.setdefault(scans, scans)
        stored = Stored(cell.id, cell.place, cell.job, cell.values, flags, fc in self._noise, self._scans[pattern])
        self.by_source[fc].append(stored)
        return stored
