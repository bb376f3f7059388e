"""Writes tidy TSV: n/a for missing, true and false, and text that a spreadsheet will not run."""

import gzip
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from fcverse.core.atomic import replacing

_TO_QUOTE = re.compile(r'["\t\r\n]')


def shown(value: Any) -> str:
    if isinstance(value, float):
        return "n/a" if math.isnan(value) else f"{value + 0.0:.10g}"
    if isinstance(value, str):
        text = "'" + value if value[:1] in ("=", "+", "-", "@", "\t", "\r") else value or "n/a"
        return '"' + text.replace('"', '""') + '"' if _TO_QUOTE.search(text) else text
    if isinstance(value, list):
        return shown(", ".join(map(str, value)))
    return "n/a" if value is None else str(value).lower()


def write_tsv(path: Path, columns: Sequence[str], parts: Iterable[pd.DataFrame]) -> None:
    """One table from its parts, of which only one is held at a time. A name that ends in .gz gets compressed."""
    rows = (
        zip(*map(_texts, (column for _, column in part.reindex(columns=[*columns]).items())), strict=True)
        for part in parts
    )
    _write(path, columns, chain.from_iterable(rows))


def _texts(column: pd.Series) -> list[str]:
    if column.dtype.kind == "f":
        return list(map(shown, column.tolist()))
    codes, distinct = pd.factorize(column)
    return np.array([*map(shown, distinct.tolist()), "n/a"], object)[codes].tolist()


def _write(path: Path, columns: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    text: dict[str, Any] = {"encoding": "utf-8", "newline": ""}
    with (
        replacing(path) as draft,
        gzip.open(draft, "wt", 1, **text) if path.suffix == ".gz" else draft.open("w", **text) as file,
    ):
        file.writelines("\t".join(row) + "\n" for row in chain([map(shown, columns)], rows))


class Spool:
    """A table whose columns are known only once all rows are in. The rows wait on disk, as the jobs stored them."""

    def __init__(self, folder: Path, columns: Iterable[str]) -> None:
        self.columns = dict.fromkeys(columns)
        self._file = TemporaryFile("w+", encoding="utf-8", dir=folder)  # noqa: SIM115 (closed by `write`)

    def add(self, rows: Sequence[Mapping[str, Any]], around: Mapping[str, Any] | None = None) -> None:
        """`around` gives values for the columns that a row does not set itself."""
        for row in (*rows, around or {}):
            if not row.keys() <= self.columns.keys():
                self.columns.update(dict.fromkeys(row))
        self._file.write(json.dumps([around or {}, rows]) + "\n")

    def write(self, path: Path) -> None:
        with self._file:
            _write(path, self.columns, self._rows())

    def _rows(self) -> Iterator[list[str]]:
        self._file.seek(0)
        for line in self._file:
            around, rows = json.loads(line)
            otherwise = {column: shown(around.get(column)) for column in self.columns}.items()
            yield from ([shown(row[column]) if column in row else text for column, text in otherwise] for row in rows)
