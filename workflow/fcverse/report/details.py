"""The figures that need a value per edge or node. They are drawn for a few cells, so that the page stays small."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from fcverse.core.arrays import Floats, Row
from fcverse.engine.results import Result
from fcverse.report.edges import by_distance, node_means, null_shares, r_shares
from fcverse.report.scores import Scores, short
from fcverse.report.written import pack_columns, packed
from fcverse.stats.design import Parcels

FC_CELLS = 24
CELLS_PER_NODAL_METRIC = 4
_SUMMARY = ("median_abs_r", "chance_median_abs_r", "share_significant", "distance_r", "distance_rho")

Opener = Callable[[str], tuple[Result, Parcels]]
"""From a cell's id to its scores and its parcels."""


def chosen_fc_cells(scores: Scores, recommended: Sequence[Row]) -> list[Row]:
    """Those behind a recommendation, then by turns the most reliable, and the least and most tied to motion."""
    by_id = {cell["cell"]: cell for cell in scores.cells["edges"]}
    behind = [
        "/".join([row["parcellation"], row["denoise"], row["band"], row["estimator"], "edges"]) for row in recommended
    ]
    orders = [order for order in _orders(scores, "edges") if order]
    by_turns = (order[place] for place in range(FC_CELLS) for order in orders if place < len(order))
    return _first(chain((by_id[name] for name in behind), by_turns), FC_CELLS)


def edge_figures(cells: Sequence[Row], opened: Opener) -> tuple[list[Row], list[Row]]:
    """Each cell's QC-FC in summary, and its map of the means over each node's edges."""
    motion, maps = [], []
    for cell in cells:
        result, parcels = opened(cell["cell"])
        with result:
            if "qcfc_r" in result and np.isfinite(r := result["qcfc_r"]).any():
                motion.append({"cell": cell["cell"], **_qcfc(result, r, parcels)})
            model = next((row["model"] for row in result.table("icc")), None)
            arrays = {"icc": f"icc_{model}", "qcfc": "qcfc_abs_r"}
            means = {
                key: node_means(result[name], len(_names(parcels))) for key, name in arrays.items() if name in result
            }
            maps.append(_map("edges", cell, model, parcels, means))
    return motion, maps


def nodal_maps(scores: Scores, nodal: Iterable[str], recommended: Sequence[Row], opened: Opener) -> list[Row]:
    """For each nodal metric, the recommended cell and the most reliable ones."""
    maps = []
    for metric in nodal:
        named = [row for row in recommended if row["metric"] == metric]
        for cell in _first(chain(named, *_orders(scores, metric)), CELLS_PER_NODAL_METRIC):
            result, parcels = opened(cell["cell"])
            with result:
                if rows := [row for row in result.table("nodes") if row["metric"] == metric]:
                    values = {"icc": [row["icc"] for row in rows], "qcfc": [row["qcfc_abs_r"] for row in rows]}
                    maps.append(_map(metric, cell, rows[0]["model"], parcels, values))
    return maps


def _orders(scores: Scores, metric: str) -> list[list[Row]]:
    reliable = scores.best(metric, "icc_adjusted") or scores.best(metric, "icc")
    return [reliable, scores.best(metric, "qcfc", -1), scores.best(metric, "qcfc")]


def _first(cells: Iterable[Row], count: int) -> list[Row]:
    distinct = {cell["cell"]: cell for cell in cells if cell.get("status") not in ("failed", "pending", "skipped")}
    return list(islice(distinct.values(), count))


def _qcfc(result: Result, r: Floats, parcels: Parcels) -> Row:
    df = [row["df"] for row in result.table("qcfc_acquisitions") if row["counted"]]
    distance = None if parcels.xyz is None else by_distance(r, parcels.xyz)
    return {
        "summary": packed(result.table("qcfc"), _SUMMARY),
        "shares": _listed(r_shares(r)),
        "null": _listed(null_shares(df)),
        "distance": distance
        and {"longest": distance.longest, "counts": distance.counts.tolist()}
        | {"mean_r": _listed(distance.mean_r), "mean_abs_r": _listed(distance.mean_abs_r)},
        "networks": packed(result.table("qcfc_networks"), ("network_a", "network_b", "n_edges", "median_abs_r")),
    }


def _map(metric: str, cell: Row, model: str | None, parcels: Parcels, values: dict[str, Any]) -> Row:
    columns = {name: _listed(column) for name, column in values.items()} | {"name": _names(parcels)}
    if parcels.xyz is not None:
        columns |= {axis: _listed(column.round(1)) for axis, column in zip("xyz", parcels.xyz.T, strict=True)}
    return {
        "metric": metric,
        "cell": cell["cell"],
        "model": model,
        "nodes": pack_columns(columns, len(_names(parcels))),
    }


def _names(parcels: Parcels) -> list[str]:
    assert parcels.name is not None
    return parcels.name.tolist()


def _listed(values: Iterable[float | None]) -> list[float | None]:
    return [short(value) for value in values]
