"""Turns a column of a user's table into values: numbers, or categories."""

import math
from collections.abc import Sequence
from unicodedata import normalize

from fcverse.core.errors import InputError
from fcverse.io.rows import MISSING, is_number
from fcverse.io.tables import Table

Value = float | str | None


def labels(table: Table, column: str) -> list[str]:
    """Categories, with "" for a blank or n/a. Letter case, and how an accent is encoded, make no new category."""
    texts = ["" if text.casefold() in ("", "n/a") else normalize("NFC", text) for text in table.text(column)]
    spelling = {text.casefold(): text for text in sorted(set(texts), reverse=True)}
    return [spelling[text.casefold()] for text in texts]


def numbers(table: Table, column: str, missing: Sequence[float]) -> list[Value]:
    return [None if math.isnan(value) or value in missing else value for value in table.numbers(column).tolist()]


def values(table: Table, column: str, missing: Sequence[float]) -> list[Value]:
    """Numbers if every cell is one, else categories. A stray word among numbers is refused, not made a category."""
    if table.is_numeric(column):
        return numbers(table, column, missing)
    texts = [None if text.casefold() in MISSING else text for text in labels(table, column)]
    words = [row for row, text in enumerate(texts) if text is not None and not is_number(text)]
    if 2 * len(words) < len(texts) - texts.count(None):
        raise InputError(
            f"{table.path}, line {table.lines[words[0]]}, column {column!r}: found {texts[words[0]]!r} among numbers. "
            "Write a number, or n/a if it is missing."
        )
    return [None if text in {f"{code:g}" for code in missing} else text for text in texts]
