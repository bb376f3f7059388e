"""Collects the rows that the jobs stored, under the levels of their cells."""

import json
from collections import Counter
from pathlib import Path

from fcverse.analyses.verdict.columns import COLUMNS as VERDICT_COLUMNS
from fcverse.core.arrays import Row
from fcverse.core.atomic import write_bytes
from fcverse.engine.contents import read_ledger
from fcverse.engine.jobs import result_path
from fcverse.engine.state import statuses
from fcverse.engine.task import Task
from fcverse.methods.scores.columns import COLUMNS
from fcverse.pipeline.records import IDENTITY
from fcverse.results.plan import TablesSpec
from fcverse.results.tsv import Spool
from fcverse.study.axes import AXES, axes_among

SCORES = ("icc", "qcfc", "fingerprint")
CELL_STAGES = ("fc", "edge_scores", "metrics", "graph_scores")
"""Why one of these is skipped stands in cells.tsv; for any other stage, in notes.tsv."""
OWN_COLUMNS = {
    "cells": ("status", "reason", "same_as", "n_scans", "dof", "target", "flags", "n_parcels", "band_low", "band_high"),
    "excluded": ("kind", *IDENTITY, "parcel", "left_out_of", "reason"),
    "parameters": IDENTITY,
    "verdict": VERDICT_COLUMNS["verdict"],
    "notes": ("table", "note", "n_cells"),
}


def cell_rows(spec: TablesSpec, task: Task) -> list[Row]:
    """The rows of cells.tsv."""
    status, rows = statuses(task.root, task.plan.job), []
    for cell in spec.cells:
        state = status(cell.job)
        row = cell.place | {"status": state.status, "reason": state.reason, "same_as": cell.same_as}
        if state.status == "ok":
            with task.open(cell.job) as result:
                row |= result.note("cell")
        rows.append(row | {"target": str(result_path(task.root, cell.job))})
    return rows


def gather(spec: TablesSpec, task: Task) -> list[str]:
    """Write every table and figure, and return their paths within the study's folder."""
    folder = task.root / "tables"
    folder.mkdir(parents=True, exist_ok=True)
    spools: dict[str, Spool] = {}
    axes = axes_among(spec.cells[0].place if spec.cells else ())

    def spool(name: str, placed: bool = True) -> Spool:
        if name not in spools:
            spools[name] = Spool(folder, (*(axes if placed else ()), *OWN_COLUMNS.get(name, COLUMNS.get(name, ()))))
        return spools[name]

    cells = cell_rows(spec, task)
    marks = {_key(row): {"same_as": row["same_as"], "flags": row.get("flags")} for row in cells}
    if cells:
        spool("cells").add(cells)
        for name in (*SCORES, "excluded", "verdict"):
            spool(name)
    written, empty = [], Counter[tuple[str, str]]()
    for place, name in spec.sources:
        if (result := task.open_if_made(name)) is None:
            continue
        with result:
            for table in result.names("tables/"):
                if rows := result.table(table):
                    marked = marks.get(_key(place), {}) if table in SCORES else {}
                    placed = bool(place) or ("parcellation" in rows[0] and table not in COLUMNS)
                    spool(table, placed).add(rows, place | marked)
            empty.update((table, result.note(f"why_empty/{table}")) for table in result.names("why_empty/"))
            if result.skipped and task.plan.job(name).stage not in CELL_STAGES:
                empty[task.plan.job(name).stage, result.stamp["reason"]] += 1
            for path, content in result.files():
                write_bytes(task.root / path, content)
                written.append(path)
    if empty:
        spool("notes").add([{"table": table, "note": why, "n_cells": count} for (table, why), count in empty.items()])
    for name, rows_of_table in spools.items():
        rows_of_table.write(folder / f"{name}.tsv")
        written.append(f"tables/{name}.tsv")
    _remove_outdated(task.root, written)
    return written


def _key(place: Row) -> tuple[str | None, ...]:
    return tuple(place.get(axis) for axis in AXES)


def _remove_outdated(root: Path, written: list[str]) -> None:
    """Files that an earlier run wrote and this one did not would pass for current. The user's own files stay."""
    manifest = root / "tables" / ".written.json"
    for path in read_ledger(manifest).keys() - set(written):
        (root / path).unlink(missing_ok=True)
    write_bytes(manifest, json.dumps(dict.fromkeys(written)).encode())
