"""Turns a column of a user's table into values: numbers, or categories."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal
from unicodedata import normalize

import numpy as np

from fcverse.core.arrays import Bools, Floats
from fcverse.core.errors import InputError
from fcverse.core.wording import counted
from fcverse.io.rows import MISSING, is_number
from fcverse.io.tables import Table

Value = float | str | None
ColumnType = Literal["numbers", "categories"]

CODES = (-9, -1, *(sign * int(digit * length) for sign in (-1, 1) for digit in "789" for length in range(2, 7)))
"""What studies write for a missing value: -1, -9, 99, -999, 7777 and so on."""
APART = 3
"""A code counts as one when it lies further from the other values than this many times their range."""
POSSIBLE = {
    r"(mean|max|median)_?(\w+_)?(fd|rms)|(\w+_)?(fd|rms)_?mean|\w+_mean_fd|(absolute|relative)_motion": (0.0, 50.0),
    r"motion": (0.0, math.inf),
    r"(interview_|scan_)?age(_?at_?(scan|mri)|(_in)?_?(y|yrs|years|months|days))?": (0.0, math.inf),
    r"(f|v|p|fs|(full\d?|verbal|performance)[ _])?iq": (1.0, 250.0),
}
"""By a column's name, the range outside which a value cannot be. Motion is in mm."""
_NO_ANSWER = re.compile(
    r"'?[-\u2010-\u2015\u2212?._*/ ]+|n\.?[ak]\.?|n\.d\.?|n/[dk]|null|unk(nown)?|missing([ _](data|value))?|tbd"
    r"|no[ _](data|answer|response)|refused|declined|don.?t know|un(specified|disclosed|reported|available)"
    r"|not[ _](available|known|reported|recorded|given|specified|stated|collected|assessed)"
    r"|prefer not to (say|answer)|#(null|value|ref|div/0)!"
)
"""What people and programs write where they have no value. `none` is an answer, as to a question about medication."""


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
        codes = _numbered(table, column, missing, CODES)
        return [None if code is None or float(code) < 0 else code for code in codes]
    texts = labels(table, column)
    void = _codes_among(texts, missing) | {text for text in texts if _is_no_answer(text) or text.casefold() == "none"}
    found = _without(table, column, texts, void)
    if all(is_number(text) for text in found if text):
        return groups(replace(table, cells={column.casefold(): [text or "" for text in found]}), column, missing)
    return list(found)


def categories(table: Table, column: str, missing: Sequence[float]) -> list[Value]:
    """Every value as a category. Codes and words for a missing value are none."""
    if table.is_numeric(column):
        return list(_numbered(table, column, missing, (9, *CODES)))
    texts = labels(table, column)
    given = [text for text in texts if text.casefold() not in MISSING]
    unanswered = {text for text in given if missing and _is_no_answer(text)}
    if "+" in given:  # as for amyloid, or an allele
        unanswered -= {"-", "\u2212"}
    doubtful = [text for text in given if text in unanswered]
    if doubtful and (2 * len(doubtful) >= len(given) or len(set(given) - unanswered) < 2):
        raise InputError(
            f"{table.place(texts.index(doubtful[0]))}, column {column!r}: {doubtful[0]!r} could be a category or a "
            "missing value. Write a word such as `no` for a category, or n/a if it is missing."
        )
    return list(_without(table, column, texts, unanswered | _codes_among(texts, missing)))


def _numbered(table: Table, column: str, missing: Sequence[float], codes: Sequence[int]) -> list[str | None]:
    """Categories that are written as numbers, without the `codes` that stand apart from them."""
    texts = ["" if number is None else f"{number:.15g}" for number in numbers(table, column, missing)]
    return _without(table, column, texts, _standing_apart(texts, codes) if missing else set())


def numbers(table: Table, column: str, missing: Sequence[float], kind: str = "") -> list[Value]:
    """Numbers, with None for a missing or impossible one. `kind` is a usual name for what the column holds."""
    found = table.numbers(column)
    void = np.isin(found, missing)
    if missing:
        void |= _coded(found, void)
        for pattern, (low, high) in POSSIBLE.items():
            if re.fullmatch(pattern, kind or column.casefold()) and not _is_centred(found[~void], kind):
                void |= (found < low) | (found > high)
    _note_missing(table, column, [f"{value:g}" for value in np.unique(found[void])], np.flatnonzero(void).tolist())
    return [None if math.isnan(value) else value for value in np.where(void, np.nan, found).tolist()]


def values(table: Table, column: str, missing: Sequence[float]) -> list[Value]:
    """Numbers if every cell is one, else categories. A stray word among numbers is refused, not made a category."""
    if table.is_numeric(column):
        return numbers(table, column, missing)
    texts = labels(table, column)
    codes = _codes_among(texts, missing)
    given = [text for text in texts if text.casefold() not in MISSING and text not in codes]
    words = [text for text in given if not is_number(text)]
    say_nothing = all(_is_no_answer(word) or word.casefold() == "none" for word in words)
    if words and len(words) < (len(given) if say_nothing else len(given) / 2):
        raise InputError(
            f"{table.place(texts.index(words[0]))}, column {column!r}: found {words[0]!r} among numbers. "
            f"Write a number, or n/a if it is missing. If all are categories, add `{type_entry(column, 'categories')}`."
        )
    return categories(table, column, missing)


def type_entry(column: str, kind: ColumnType) -> str:
    """The line of a study file that says what a column holds."""
    key = column if re.fullmatch(r"[A-Za-z_][\w .-]*", column) else json.dumps(column, ensure_ascii=False)
    return f"column_types: {{{key}: {kind}}}"


def is_quantity(column: str) -> bool:
    """Whether a column has a usual name for age, IQ or motion."""
    return any(re.fullmatch(pattern, column.casefold()) for pattern in POSSIBLE)


def _is_no_answer(text: str) -> bool:
    return _NO_ANSWER.fullmatch(text.casefold()) is not None


def _whole_numbers(texts: list[str]) -> dict[str, float]:
    return {text: float(text) for text in set(texts) if re.fullmatch(r"-?[0-9]+(\.0*)?", text)}


def _standing_apart(texts: list[str], codes: Sequence[int]) -> set[str]:
    """The codes above twice the largest other number, as 9 is beside 1 and 2. Beside 12 and 65, a 99 is a category."""
    whole = _whole_numbers(texts)
    others = [number for number in whole.values() if number not in codes]
    return {text for text, number in whole.items() if others and number in codes and number > 2 * max(*others, 0)}


def _codes_among(texts: list[str], missing: Sequence[float]) -> set[str]:
    """The numbers among words that are no category."""
    if not missing:
        return set()
    whole = _whole_numbers(texts)
    codes = {text for text, number in whole.items() if number in missing or number in (*CODES, 9)}
    if codes == whole.keys():
        return codes
    certain = {text for text in codes if whole[text] in missing or not 0 < whole[text] < 999}
    return certain | _standing_apart(texts, [code for code in CODES if code > 99])


def _without(table: Table, column: str, texts: list[str], void: set[str]) -> list[str | None]:
    """The texts, with None for a missing one and for those in `void`."""
    rows = [row for row, text in enumerate(texts) if text in void and text.casefold() not in MISSING]
    _note_missing(table, column, [repr(text) for text in sorted({texts[row] for row in rows})], rows)
    return [None if text in void or text.casefold() in MISSING else text for text in texts]


def _note_missing(table: Table, column: str, found: list[str], rows: list[int]) -> None:
    if not rows:
        return
    lines = [str(table.lines[row]) for row in rows[:10]]
    if len(rows) > len(lines):
        lines.append("...")
    table.notes.append(
        f"{table.path.name}: {column} is {', '.join(found[:5])} in {counted(len(rows), 'row')}, which was taken as "
        f"missing (line {', '.join(lines)}; see `missing_values`)."
    )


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
