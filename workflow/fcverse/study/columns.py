"""Turns a column of a user's table into values: numbers, or categories."""

import math
import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from fcverse.core.arrays import Bools, Floats
from fcverse.core.errors import InputError
from fcverse.core.wording import counted
from fcverse.io.rows import MISSING, is_number
from fcverse.io.tables import Table

Value = float | str | None

CODES = (-9, -1, *(sign * int(digit * length) for sign in (-1, 1) for digit in "789" for length in range(2, 7)))
"""What studies write for a missing value: -1, -9, 99, -999, 7777 and so on."""
APART = 3
"""A code counts as one when it lies further from the other values than this many times their range."""
POSSIBLE = {
    r"(mean|max|median)_?(\w+_)?(fd|rms)|(\w+_)?(fd|rms)_?mean|\w+_mean_fd|(absolute|relative)_motion": (0.0, 50.0),
    r"motion": (0.0, math.inf),
    r"(interview_|scan_)?age(_?at_?(scan|mri)|(_in)?_(yrs|years|months|days))?": (0.0, math.inf),
    r"(f|v|p|fs|(full\d?|verbal|performance)[ _])?iq": (1.0, 250.0),
}
"""By a column's name, the range outside which a value cannot be. Motion is in mm."""
NO_LABEL = MISSING | {"none", "null", "unknown", "missing", "?", "-", "--", ".", "n.a."}
"""What stands for no site or family."""


def labels(table: Table, column: str) -> list[str]:
    """Categories, with "" for a blank or n/a."""
    return one_spelling(["" if text.casefold() == "n/a" else text for text in table.text(column)])


def one_spelling(texts: list[str]) -> list[str]:
    """Letter case, a closing full stop, and how a letter is encoded make no new category."""
    keys = {text: normalize("NFKC", text).casefold().rstrip(".") or text for text in set(texts)}
    spelling = {keys[text]: normalize("NFC", text) for text in sorted(keys, reverse=True)}
    return [spelling[keys[text]] for text in texts]


def groups(table: Table, column: str, missing: Sequence[float]) -> list[Value]:
    """Sites or families. Numbers are codes here, so 1, 01 and 1.0 are one group; negative ones stand for none."""
    if table.is_numeric(column):
        codes = numbers(table, column, missing)
        return [None if code is None or float(code) < 0 else f"{code:.15g}" for code in codes]
    return [None if text.casefold() in NO_LABEL or _is_code(text, missing) else text for text in labels(table, column)]


def numbers(table: Table, column: str, missing: Sequence[float], kind: str = "") -> list[Value]:
    """Numbers, with None for a missing or impossible one. `kind` is a usual name for what the column holds."""
    found = table.numbers(column)
    void = np.isin(found, missing)
    if missing:
        void |= _coded(found, void)
        for pattern, (low, high) in POSSIBLE.items():
            if re.fullmatch(pattern, kind or column.casefold()) and not _is_centred(found[~void], kind):
                void |= (found < low) | (found > high)
    if void.any():
        shown = ", ".join(f"{value:g}" for value in np.unique(found[void])[:5])
        lines = ", ".join(str(table.lines[row]) for row in np.flatnonzero(void)[:10]) + ", ..." * int(void.sum() > 10)
        table.notes.append(
            f"{table.path.name}: {column} is {shown} in {counted(int(void.sum()), 'row')}, which was taken as missing "
            f"(line {lines}; see `missing_values`)."
        )
    return [None if math.isnan(value) else value for value in np.where(void, np.nan, found).tolist()]


def values(table: Table, column: str, missing: Sequence[float]) -> list[Value]:
    """Numbers if every cell is one, else categories. A stray word among numbers is refused, not made a category."""
    if table.is_numeric(column):
        return numbers(table, column, missing)
    texts = [None if text.casefold() in MISSING or _is_code(text, missing) else text for text in labels(table, column)]
    words = [row for row, text in enumerate(texts) if text is not None and not is_number(text)]
    count, voids = len(texts) - texts.count(None), all(str(texts[row]).casefold() in NO_LABEL for row in words)
    if words and len(words) < (count if voids else count / 2):
        raise InputError(
            f"{table.place(words[0])}, column {column!r}: found {texts[words[0]]!r} among numbers. "
            "Write a number, or n/a if it is missing."
        )
    return list(texts)


def _is_code(text: str, missing: Sequence[float]) -> bool:
    """Among words, a negative number or a row of nines is no category."""
    if not (missing and re.fullmatch(r"-?[0-9]+(\.0*)?", text)):
        return False
    return float(text) in missing or (float(text) in CODES and not 0 < float(text) < 999)


def _coded(found: Floats, void: Bools) -> Bools:
    """The codes that cannot be measurements: far from the rest, or far below 0 where nothing else is negative."""
    suspect = np.isin(found, CODES)
    rest = found[~(suspect | void | np.isnan(found))]
    if not rest.size:
        return suspect & (np.abs(found) >= 999)
    low, high = rest.min(), rest.max()
    reach = max(APART * (high - low), 5)
    floor = max(low - max(high - low, 5), -98) if low >= 0 else low - reach
    return suspect & ((found < min(floor, 0)) | (found > max(high + reach, 2 * high)))


def _is_centred(found: Floats, kind: str) -> bool:
    """Whether a column was demeaned, standardised or made logarithmic, so that its name sets no bounds."""
    negative = found[found < 0]
    return len(np.unique(negative)) > 1 and 4 * len(negative) > len(found) and (bool(kind) or found.max() > 0)
