"""Everything that the page's scripts draw, as plain JSON values."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from fcverse.core.arrays import Row
from fcverse.pipeline.records import IDENTITY
from fcverse.report.details import Opener, chosen_fc_cells, edge_figures, nodal_maps
from fcverse.report.outlines import outlines
from fcverse.report.scores import Scores
from fcverse.report.written import Written, pack_columns, packed
from fcverse.study.axes import AXES

MOST_ROWS = 2000
"""Of a table that is only listed. The page says when a table has more."""
STRUCTURE_CURVES = 12
DRAWN = ("prediction", "prediction_motion_only", "structure", "axis_shares")
"""Tables that figures are drawn from, which are never cut."""
JOINED = ("cells", "verdict", "pareto", "icc", "qcfc", "fingerprint", "graphs", "hypothesis", "excluded")
LINKED = ("qcfc_acquisitions", "qcfc_variants", "qcfc_networks", "fingerprint_pairs", "nodes", "parameters", "scans")
"""Too detailed for a page, which only links to them."""


def contents(tables: Written, about: Mapping[str, Any], stopped: Sequence[Row], opened: Opener) -> dict[str, Any]:
    """`stopped` has the failed jobs that are not cells, with their `status`, `reason` and `target`."""
    cells = [row | {"cell": _cell_id(row)} for row in tables.rows("cells")]
    listed = {name: _listed(tables, name) for name in tables.tables if name not in JOINED + LINKED}
    listed["excluded"] = _exclusions(tables)
    listed["best_structure_curves"] = _best_curves(tables)
    listed["unfinished"] = _unfinished([*stopped, *cells], about["rerun"])
    figures = {path: (tables.root / path).read_text("utf-8") for path in tables.paths if path.endswith(".svg")}
    found = {"about": about, "files": tables.tables, "tables": listed, "figures": figures}
    found["statuses"] = Counter(cell["status"] for cell in cells)
    return found | (_multiverse(tables, cells, about, opened) if cells else {})


def _multiverse(tables: Written, cells: Sequence[Row], about: Mapping[str, Any], opened: Opener) -> dict[str, Any]:
    scores = Scores(tables, cells, about["metrics"])
    named = (row for row in tables.rows("recommendation") if "cell" in row)
    recommended = sorted(named, key=lambda row: row["main"] != "true")
    motion, maps = edge_figures(chosen_fc_cells(scores, recommended), opened)
    maps += nodal_maps(scores, about["nodal"], recommended, opened)
    described = (*AXES, "status", "reason", "same_as", "flags", "n_scans")
    return {
        "cells": {
            level: pack_columns(
                {name: [cell.get(name) for cell in members] for name in described} | scores.whole[level], len(members)
            )
            for level, members in scores.cells.items()
        },
        "scores": {
            metric: pack_columns(scores.columns[metric], len(scores.cells[level]))
            for metric, level in scores.metrics.items()
        },
        "ranked": scores.ranked,
        "models": list(scores.models),
        "motion": motion,
        "maps": maps,
        "outlines": outlines(),
    }


def _listed(tables: Written, name: str) -> dict[str, Any]:
    rows = tables.rows(name)
    kept = list(islice(rows, None if name in DRAWN else MOST_ROWS + 1))
    cut = name not in DRAWN and len(kept) > MOST_ROWS
    return packed(kept[:-1] if cut else kept, tables.columns(name)) | {"cut": cut}


def _cell_id(row: Row) -> str:
    return "/".join(row[axis] for axis in AXES if axis in row)


def _best_curves(tables: Written) -> dict[str, Any]:
    chi = {_cell_id(row): float(row["mean_chi"]) for row in tables.rows("structure") if row["cut"] == "percolation"}
    best = sorted(chi, key=lambda cell: -chi[cell])[:STRUCTURE_CURVES]
    rows = [row for row in tables.rows("structure_curves") if row["cut"] == "percolation" and _cell_id(row) in best]
    return packed(rows, (*AXES, "modules", "mean_chi"))


def _exclusions(tables: Written) -> dict[str, Any]:
    """A scan that leaves many cells for one reason gets one row, which names the first of them and counts them."""
    same = ("kind", *IDENTITY, "parcel", "left_out_of", "reason")
    rows: dict[tuple[str | None, ...], Row] = {}
    for row in tables.rows("excluded"):
        if (key := tuple(map(row.get, same))) not in rows:
            rows[key] = row | {"first_in": _cell_id(row), "times": 0}
        rows[key]["times"] += 1
    return packed(list(rows.values())[:MOST_ROWS], (*same, "first_in", "times")) | {"cut": len(rows) > MOST_ROWS}


def _unfinished(jobs: Sequence[Row], rerun: Sequence[str]) -> dict[str, Any]:
    order = ("failed", "pending", "skipped")
    rows = [
        job | {"command": shlex.join([*rerun, "--", job["target"]])}
        for status in order
        for job in jobs
        if job["status"] == status
    ]
    return packed(rows, ("cell", "status", "reason", "command"))
