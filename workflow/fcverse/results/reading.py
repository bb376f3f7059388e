"""Reads a table that a study wrote, with the type of each column restored."""

import csv
import gzip
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from fcverse.pipeline.records import IDENTITY

_TEXT = re.compile(
    rf"((target|database)_)?({'|'.join(IDENTITY)})|(other_)?(level|estimator|group|network)(_[ab12])?"
    "|cell|same_as|rival|flags|parcel|name|site|family|outcome|predictor|category|hypothesis|contrast|first|second"
    "|alternatives|hubs|depends_on|repeats|reason|note|text|sentence|doubt"
)
"""Columns that are text even where they look like numbers, or are empty."""
_COUNT = re.compile(r"n_\w+|rank(_low|_high)?|position")
_GUARDS = tuple("'" + sign for sign in "=+-@\t\r")


def columns_of(path: Path) -> list[str]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return next(csv.reader(file, delimiter="\t"), [])


def read_tsv(
    path: Path, text: Collection[str] = (), only: Collection[str] | None = None, rows: int | None = None
) -> pd.DataFrame:
    """`text` names further columns of text. Counts and truth values keep their type where some are missing."""
    names = [name for name in columns_of(path) if only is None or name in only]
    table = pd.read_csv(
        path,
        sep="\t",
        usecols=names,
        nrows=rows,
        dtype={name: "str" for name in names if name in text or _TEXT.fullmatch(name)},
        na_values=["n/a"],
        keep_default_na=False,
    )
    for name, kind in table.dtypes.items():
        if kind == "str":
            if guarded := {one: one[1:] for one in set(np.asarray(table[name])) if _is_guarded(one)}:
                table[name] = table[name].replace(guarded)
        elif kind == "object" and pd.api.types.infer_dtype(table[name]) == "boolean":
            table[name] = table[name].astype("boolean")
        elif kind == "float" and _COUNT.fullmatch(str(name)) and not (table[name].to_numpy() % 1 > 0).any():
            table[name] = table[name].astype("Int64")
    return table.rename(columns={name: name[1:] for name in names if _is_guarded(name)})


def read_described(path: Path) -> pd.DataFrame:
    """A table of the user's own columns. One with a code such as 007 stays text."""
    table = read_tsv(path, text=columns_of(path))
    for name, column in table.items():
        numbers = pd.to_numeric(column, errors="coerce")
        if name not in (*IDENTITY, "parcellation", "name") and numbers.count() == column.count() > 0:
            table[name] = column if column.str.match(r"0\d").any() else numbers
    return table


def _is_guarded(value: object) -> bool:
    """Whether it is text that got a leading quote, so that a spreadsheet would not run it."""
    return isinstance(value, str) and value.startswith(_GUARDS)


def joined_levels(levels: pd.DataFrame, between: str) -> pd.Series:
    """Each row's levels as one text, less those that it lacks."""
    rows = levels.to_numpy(object, na_value="")
    return pd.Series([between.join(filter(None, row)) for row in rows], levels.index, dtype="str")
