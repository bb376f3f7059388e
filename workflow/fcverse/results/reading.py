"""Reads a table that a study wrote, with the type of each column restored."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from fcverse.pipeline.records import IDENTITY

_TEXT = re.compile(
    rf"((target|database)_)?({'|'.join(IDENTITY)})|(other_)?(level|estimator|group|network)(_[ab12])?"
    "|cell|same_as|rival|flags|parcel|name|site|family|outcome|predictor|category|hypothesis|contrast|first|second"
    "|alternatives|hubs|depends_on|repeats|reason|note|text|sentence|doubt"
)
"""Columns that are text even where they look like numbers, or are empty."""
_COUNT = re.compile(r"n_\w+|rank(_low|_high)?|position")
_GUARD = re.compile(r"'[=+\-@\t\r]")


def columns_of(path: Path) -> list[str]:
    return list(pd.read_csv(path, sep="\t", nrows=0).columns)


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
    return pd.DataFrame({_unguarded(str(name)): _restored(column) for name, column in table.items()})


def read_described(path: Path) -> pd.DataFrame:
    """A table of the user's own columns. One with a code such as 007 stays text."""
    table = read_tsv(path, text=columns_of(path))
    for name, column in table.items():
        numbers = pd.to_numeric(column, errors="coerce")
        if name not in (*IDENTITY, "parcellation", "name") and numbers.count() == column.count() > 0:
            table[name] = column if column.str.match(r"0\d").any() else numbers
    return table


def _restored(column: pd.Series) -> pd.Series:
    if column.dtype == "str":
        guarded = {text: text[1:] for text in column.dropna().unique() if _GUARD.match(text)}
        return column.replace(guarded) if guarded else column
    if column.dtype == object and pd.api.types.infer_dtype(column) == "boolean":
        return column.astype("boolean")
    if column.dtype == float and _COUNT.fullmatch(str(column.name)) and (column.dropna() % 1 == 0).all():
        return column.astype("Int64")
    return column


def _unguarded(text: str) -> str:
    return text[1:] if _GUARD.match(text) else text
