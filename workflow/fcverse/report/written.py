"""Reads the study's own tables back, and packs rows as columns for the page."""

import csv
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fcverse.core.arrays import Row
from fcverse.pipeline.records import IDENTITY
from fcverse.study.axes import AXES

NAMES = {*AXES, *IDENTITY, "cell", "parcel", "name", "site", "outcome", "category", "level", "level_a", "level_b"}
NAMES |= {"network", "network_a", "network_b", "network_1", "network_2", "other", "other_estimator"}
"""Columns that are text even where they look like numbers."""
_GUARDED = tuple("'" + sign for sign in "=+-@\t\r")


@dataclass(frozen=True)
class Written:
    """The files that the tables job wrote in this run. Any other file in the folder is not the study's."""

    root: Path
    paths: Sequence[str]

    @property
    def tables(self) -> list[str]:
        return sorted(Path(path).stem for path in self.paths if path.endswith(".tsv"))

    def rows(self, table: str) -> Iterator[Row]:
        """Each row as text, without its missing values."""
        if (path := f"tables/{table}.tsv") not in self.paths:
            return
        csv.field_size_limit(sys.maxsize)
        with (self.root / path).open(encoding="utf-8", newline="") as file:
            lines = csv.reader(file, delimiter="\t")
            columns = next(lines)
            for line in lines:
                yield {
                    column: text[1:] if text.startswith(_GUARDED) else text
                    for column, text in zip(columns, line, strict=True)
                    if text != "n/a"
                }

    def columns(self, table: str) -> list[str]:
        with (self.root / "tables" / f"{table}.tsv").open(encoding="utf-8", newline="") as file:
            return next(csv.reader(file, delimiter="\t"))


def number(text: str | float | None) -> float | None:
    """JSON has neither NaN nor infinity."""
    return value if text is not None and math.isfinite(value := float(text)) else None


def packed(rows: Sequence[Row], columns: Sequence[str] | None = None) -> dict[str, Any]:
    """Rows as the columns that have any value: numbers as they are, and text as codes into its distinct values."""
    names = dict.fromkeys(column for row in rows for column in row) if columns is None else columns
    return pack_columns({name: [row.get(name) for row in rows] for name in names}, len(rows))


def pack_columns(columns: dict[str, list[Any]], count: int) -> dict[str, Any]:
    known = {name: values for name, values in columns.items() if any(value is not None for value in values)}
    return {"count": count, "columns": [_column(name, values) for name, values in known.items()]}


def _column(name: str, values: list[Any]) -> dict[str, Any]:
    if name not in NAMES:
        with suppress(ValueError):
            return {"name": name, "numbers": [value if type(value) is int else number(value) for value in values]}
    texts = {text: code for code, text in enumerate(dict.fromkeys(values))}
    return {"name": name, "texts": list(texts), "codes": [texts[text] for text in values]}
