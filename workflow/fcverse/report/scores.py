"""Joins the large tables into one row for each cell and metric, which is what the page's figures draw."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from fcverse.core.arrays import Row
from fcverse.report.written import Written, number
from fcverse.study.axes import AXES

_PIPELINE = tuple(axis for axis in AXES if axis != "metric")


class Scores:
    """`columns[metric][name]` has a value for each of `cells[level]`, the cells of that metric's level.

    What belongs to a whole cell, such as its fingerprint, is in `whole[level]`, and so is stored once.
    """

    def __init__(self, tables: Written, cells: Sequence[Row], metrics: Mapping[str, str]) -> None:
        self.metrics = metrics
        self.cells: dict[str, list[Row]] = {level: [] for level in metrics.values()}
        self._position: dict[tuple[str | None, ...], int] = {}
        for cell in cells:
            members = self.cells[cell["metric"]]
            self._position[*map(cell.get, _PIPELINE), cell["metric"]] = len(members)
            members.append(cell)
        self.columns = {metric: self._blank(level) for metric, level in metrics.items()}
        self.whole = {level: self._blank(level) for level in self.cells}
        self.models: dict[str, None] = {}
        self.ranked = False
        """Whether the scores are the verdict's, on the shared sample. Otherwise they are each cell's own."""
        self._add_verdict(tables)
        self._add_own(tables)
        for row in tables.rows("graphs"):
            self._put(row, {name: short(row.get(name)) for name in ("cost", "efficiency")}, whole=True)
        for row in tables.rows("hypothesis"):
            effects = {name: short(row.get(name)) for name in ("effect", "ci_low", "ci_high")}
            self._put(row, effects | {name: number(row.get(name)) for name in ("p_permutation", "p_fwe")})

    def best(self, metric: str, column: str, sign: int = 1) -> list[Row]:
        """The distinct cells that have this score, the highest first or, with `sign` -1, the lowest."""
        pairs = zip(self.columns[metric].get(column, ()), self.cells[self.metrics[metric]], strict=False)
        scored = [(sign * score, cell) for score, cell in pairs if score is not None and "same_as" not in cell]
        return [cell for _, cell in sorted(scored, key=lambda pair: -pair[0])]

    def _blank(self, level: str) -> defaultdict[str, list[Any]]:
        return defaultdict(lambda: [None] * len(self.cells[level]))

    def _put(self, row: Row, values: Row, whole: bool = False) -> None:
        level = row["metric"] if whole else self.metrics[row["metric"]]
        columns = self.whole[level] if whole else self.columns[row["metric"]]
        position = self._position[*map(row.get, _PIPELINE), level]
        for name, value in values.items():
            columns[name][position] = value

    def _add_verdict(self, tables: Written) -> None:
        for row in tables.rows("verdict"):
            self.ranked, name = True, row["criterion"]
            values: Row = {name: short(row.get("score")), f"{name}:chance": short(row.get("chance"))}
            if "rank" in row:
                values[f"{name}:se"] = short(row.get("se"))
                values |= {f"{name}:{end}": int(row[end]) for end in ("rank", "rank_low", "rank_high") if end in row}
            self._put(row, values, whole=name.startswith("fingerprint"))
        for row in tables.rows("pareto"):
            marks = {name: row.get(name) for name in ("standing", "on_front", "mostly_motion")}
            self._put(row, marks | {"why": row.get("reason")})

    def _add_own(self, tables: Written) -> None:
        for row in tables.rows("icc"):
            self.models.setdefault(model := row["model"])
            values = {f"{model}:{name}": short(row.get(name)) for name in ("icc", "vb", "vw")}
            if not self.ranked and model == next(iter(self.models)):
                values |= {"icc": short(row.get("icc")), "icc:chance": 0}
            self._put(row, values)
        if self.ranked:
            return
        for row in tables.rows("qcfc"):
            self._put(
                row, {"qcfc": short(row.get("median_abs_r")), "qcfc:chance": short(row.get("chance_median_abs_r"))}
            )
        for row in tables.rows("fingerprint"):
            found = {"fingerprint": short(row.get("accuracy")), "fingerprint:chance": short(row.get("chance"))}
            self._put(row, found, whole=True)


def short(text: str | float | None) -> float | None:
    """Cut after four decimals and not rounded, so that the page's rounding to three is the only one."""
    return None if (value := number(text)) is None else math.trunc(value * 1e4) / 1e4
