"""Writes tidy TSV: n/a for missing, true and false, and text that a spreadsheet will not run."""

import csv
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from fcverse.core.arrays import Row
from fcverse.core.atomic import replacing


def shown(value: Any) -> str:
    if isinstance(value, float):
        return "n/a" if math.isnan(value) else f"{value + 0.0:.10g}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return ", ".join(map(shown, value)) or "n/a"
    if isinstance(value, str):
        return "'" + value if value[:1] in ("=", "+", "-", "@", "\t", "\r") else value or "n/a"
    return "n/a" if value is None else str(value)


def write_tsv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(map(shown, columns))
        writer.writerows([shown(row.get(column)) for column in columns] for row in rows)


class Spool:
    """A table whose columns are known only once all rows are in. The rows wait on disk."""

    def __init__(self, folder: Path, columns: Iterable[str]) -> None:
        self.columns = dict.fromkeys(columns)
        self.count = 0
        self._file = TemporaryFile("w+", encoding="utf-8", dir=folder)  # noqa: SIM115 (closed by `write`)

    def add(self, rows: Sequence[Row], around: Row | None = None) -> None:
        """`around` gives values for the columns that a row does not set itself."""
        for row in (*rows, around or {}):
            self.columns.update(dict.fromkeys(row))
        self.count += len(rows)
        self._file.write(json.dumps([around or {}, rows]) + "\n")

    def __iter__(self) -> Iterator[Row]:
        self._file.seek(0)
        for line in self._file:
            around, rows = json.loads(line)
            yield from (around | row for row in rows)

    def write(self, path: Path) -> None:
        with self._file:
            write_tsv(path, list(self.columns), self)
