"""Scores a study's finished cells on the scans that they share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fcverse.analyses.verdict.sample import why_apart
from fcverse.analyses.verdict.stored import Finished, Scans, Stored
from fcverse.core.arrays import Floats, Ints
from fcverse.engine.task import Task
from fcverse.methods.ranking.criteria import Contender, Score
from fcverse.methods.ranking.draws import Draws
from fcverse.methods.ranking.fingerprint import among
from fcverse.methods.ranking.scorer import Scorer, Settings
from fcverse.pipeline.fc import Triangles
from fcverse.stats.design import Design

TOGETHER = 4_000_000
"""Values of metrics that are held at a time."""


def contenders(finished: Finished, shared: Scans, scorer: Scorer, draws: Draws) -> Iterator[Contender]:
    """`scorer` serves every cell whose scans have its motion and covariates. A cell set apart has its own scans."""
    for fc, cells in finished.by_source.items():
        source, by_scans = finished.sources[fc], defaultdict[Scans, list[Stored]](list)
        for cell in cells:
            by_scans[cell.scans].append(cell)
        groups = defaultdict[tuple[Scans, str], list[Stored]](list)
        for scans, members in by_scans.items():
            apart = why_apart(scans, shared)
            groups[scans if apart else shared, apart] += members
        for (scans, apart), members in groups.items():
            rows = source.rows(scans)
            design = source.design.take(rows)
            if not apart and not _alike(design, scorer.design):
                scorer = Scorer(design, scorer.settings, draws)
            scores = _score(finished.task, members, rows, _own(design, scorer.settings) if apart else scorer)
            for cell in members:
                yield Contender(cell.id, cell.place, scores[cell.id], cell.flags, cell.aliases, cell.noise, apart)


def _own(design: Design, settings: Settings) -> Scorer | None:
    return Scorer(design, settings, None) if len(design) else None


def _alike(one: Design, other: Design) -> bool:
    """Whether they differ in nothing but dof, which no score here uses."""

    def content(design: Design) -> list[object]:
        fields = vars(replace(design, dof=np.empty(0))).values()
        columns = [c for field in fields for c in (field.values() if isinstance(field, dict) else [field])]
        return [column if column is None else column.tobytes() for column in columns]

    return content(one) == content(other)


def _score(
    task: Task, cells: Sequence[Stored], rows: Ints, scorer: Scorer | None
) -> dict[str, dict[tuple[str, str], Score]]:
    scores: dict[str, dict[tuple[str, str], Score]] = {cell.id: {} for cell in cells}
    if scorer is None:
        return scores
    waiting: dict[tuple[str, str], Floats] = {}
    held = 0
    for cell in cells:
        level = cell.place["metric"]
        with task.open(cell.values) as measured:
            if level == "edges":
                edges = Triangles(measured)
                found = scorer.edges((block[rows] for block in edges.blocks()), edges.n * (edges.n - 1) // 2)
                with task.open(cell.job) as scored:
                    found |= scorer.fingerprints(among(scored["similarity"], rows))
            else:
                found = scorer.fingerprints(among(measured["similarity"], rows))
                for metric in measured.names("values/"):
                    waiting[cell.id, metric] = measured[f"values/{metric}"][rows]
                    held += waiting[cell.id, metric].size
        scores[cell.id] |= {(level, criterion): score for criterion, score in found.items()}
        if held > TOGETHER or cell is cells[-1]:
            for (owner, metric), found in scorer.metrics(waiting).items():
                scores[owner] |= {(metric, criterion): score for criterion, score in found.items()}
            waiting, held = {}, 0
    return scores
