"""Settles the scans that a study's finished cells share, and scores the cells of one FC result on them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fcverse.analyses.verdict.plan import ContendersSpec
from fcverse.analyses.verdict.sample import shared_scans, why_apart
from fcverse.analyses.verdict.scorebook import Entry, Scorebook, circumstances_of
from fcverse.core.arrays import Floats, Ints
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.ranking.measures import Panel
from fcverse.methods.scores.matching import block_of
from fcverse.pipeline.fc import Triangles
from fcverse.pipeline.plan import Cell
from fcverse.pipeline.records import ScanRecord, scans_of
from fcverse.pipeline.scores import ScoringSpec

Scans = frozenset[tuple[str, ...]]
TOGETHER = 4_000_000
"""Values of metrics that are held at a time."""


@dataclass(frozen=True)
class FinishedCell:
    cell: Cell
    flags: list[str]
    records: Sequence[ScanRecord]
    """The scans of its FC result."""
    scans: Scans
    """Those that it scored: they are of the scored task, and their graphs are not empty."""


def finished_cells(cells: Sequence[Cell], task: Task) -> Iterator[FinishedCell | None]:
    """Each distinct cell that was not skipped; None for one that failed or did not run."""
    records: dict[str, list[ScanRecord]] = {}
    known: dict[tuple[str, bytes], Scans] = {}
    for cell in (cell for cell in cells if not cell.same_as):
        if (result := task.open_if_made(cell.job)) is None:
            yield None
            continue
        with result:
            if not result.skipped:
                if cell.fc not in records:
                    records[cell.fc] = scans_of(result)
                if (pattern := (cell.fc, (scored := result["scored"]).tobytes())) not in known:
                    known[pattern] = frozenset(records[cell.fc][row].labels for row in np.flatnonzero(scored))
                yield FinishedCell(cell, result.note("cell")["flags"], records[cell.fc], known[pattern])


def settle_sample(cells: Sequence[Cell], max_loss: float, task: Task) -> list[tuple[str, ...]]:
    return sorted(shared_scans((one.scans for one in finished_cells(cells, task) if one), max_loss))


def score_contenders(spec: ContendersSpec, shared: Scans, task: Task, out: Writer) -> None:
    """A cell that lacks some of the shared scans is set apart, and scored on its own."""
    found, groups = list(finished_cells(spec.cells, task)), defaultdict[tuple[Scans, str], list[FinishedCell]](list)
    for one in filter(None, found):
        apart = why_apart(one.scans, shared)
        groups[one.scans if apart else shared, apart].append(one)
    scoring = task.spec_of(spec.cells[0].job, ScoringSpec)
    book, listed = Scorebook(spec.sample_edges, scoring.seed), {}
    for (scans, apart), members in sorted(groups.items(), key=lambda group: group[0][1]):
        listed |= {one.cell.id: {"flags": one.flags, "apart": apart} for one in members}
        records = members[0].records
        # One order for every FC result, whatever the order of its own scans.
        if rows := sorted(
            (row for row, one in enumerate(records) if one.labels in scans), key=lambda row: records[row].labels
        ):
            design = scoring.sheet.design([records[row] for row in rows])
            panel = Panel(design, scoring.scores, spec.icc_model, spec.resamples, scoring.seed)
            _score([one.cell for one in members], np.array(rows), panel, book, task)
            if not apart:
                out.note("circumstances", circumstances_of(panel, book.lacking))
    out.note("pipelines", listed)
    out.note("missing", found.count(None))
    for metric, page in book.pages().items():
        out.array(f"scores/{metric}", page)


def _score(cells: Sequence[Cell], rows: Ints, panel: Panel, book: Scorebook, task: Task) -> None:
    waiting: dict[Entry, Floats] = {}
    held = 0
    for cell in cells:
        with task.open(cell.values) as measured:
            if cell.place["metric"] == "edges":
                edges = Triangles(measured)
                book.add_edges(
                    panel, cell.id, lambda e=edges: (block[rows] for block in e.blocks()), edges.n * (edges.n - 1) // 2
                )
                with task.open(cell.job) as scored:
                    similarity = scored["similarity"]
            else:
                similarity = measured["similarity"]
                for metric in measured.names("values/"):
                    waiting[cell.id, metric] = measured[f"values/{metric}"][rows]
                    held += waiting[cell.id, metric].size
        book.add_similarity(panel, (cell.id, cell.place["metric"]), block_of(similarity, rows, rows))
        if held > TOGETHER or cell is cells[-1]:
            book.add_metrics(panel, waiting)
            waiting, held = {}, 0
