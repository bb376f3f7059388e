"""Splits a text file or an Excel workbook into rows of cells, and reads cells as numbers."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError

MAX_BYTES = 128 * 2**20
MAX_CELLS = 10_000_000
HEAD = 50
"""The rows from which the separator and the header are found."""
MISSING = frozenset({"", "n/a", "na", "nan", "#n/a"})
_AS_NAN = dict.fromkeys(("", "n/a", "NA"), "nan")
_NUMBER = re.compile(r"[-+\u2212]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")
_THOUSANDS = re.compile(r"[-+\u2212]?[1-9][0-9]{0,2},[0-9]{3}")


class Line(NamedTuple):
    """A row of a file, with its line number and its cells stripped of surrounding space."""

    number: int
    cells: list[str]


def read_rows(path: Path) -> tuple[list[Line], str]:
    """The rows of a file, and its separator, which is "" for a workbook. An empty line has no cells."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    _check_size(path, path.stat().st_size)
    if path.suffix.casefold() in {".xlsx", ".xlsm"}:
        return _collect(path, _workbook_rows(path)), ""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
        separator = _separator(list(islice((line[:4096] for line in lines if line.strip()[:1] not in "#"), HEAD)))
        return _collect(path, _text_rows(lines, separator)), separator
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as 'CSV UTF-8' or as an .xlsx workbook.") from None
    except csv.Error as error:
        raise InputError(f"{path}, {error}. Check its quotation marks.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with a decimal point or comma, or a mark for a missing one."""
    return _NUMBER.fullmatch(cell) is not None or cell.casefold() in MISSING


def to_numbers(cells: Sequence[str], separator: str, place: Callable[[int], str]) -> Floats:
    """Cells as numbers, NaN where missing. `place` says where the cell of an index is, for errors."""
    if "_" not in "".join(cells):  # Python would read 1_2 as 12
        try:
            values = np.fromiter(map(float, map(_AS_NAN.get, cells, cells)), np.float64, len(cells))
        except ValueError:
            pass
        else:
            if not np.isinf(values).any():
                return values
    for index, cell in enumerate(cells):
        if not is_number(cell):
            raise InputError(f"{place(index)}: {cell!r:.60} is not a number. Write a number, or n/a if it is missing.")
    if commas := [index for index, cell in enumerate(cells) if "," in cell]:
        found = f"{place(commas[0])}: the comma in {cells[commas[0]]!r}"
        if point := next((cell for cell in cells if "." in cell), None):
            raise InputError(f"{found} stands beside a point in {point!r}. Use one decimal mark and no other.")
        if separator != ";" and all(_THOUSANDS.fullmatch(cells[index]) for index in commas):
            raise InputError(f"{found} could mark decimals or thousands. Use a decimal point, or no mark.")
    plain = ["nan" if cell.casefold() in MISSING else cell.replace(",", ".").replace("\u2212", "-") for cell in cells]
    values = np.array(plain, dtype=np.float64)
    if (huge := np.flatnonzero(np.isinf(values))).size:
        raise InputError(f"{place(int(huge[0]))}: {cells[huge[0]]!r:.60} is too large to be a measurement.")
    return values


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: holds {size / 2**20:.0f} MB; the limit for a table is {MAX_BYTES // 2**20} MB.")


def _collect(path: Path, rows: Iterable[Line]) -> list[Line]:
    collected, count = [], 0
    for row in rows:
        if (count := count + max(len(row.cells), 1)) > MAX_CELLS:
            raise InputError(f"{path}: has more than {MAX_CELLS:,} cells, which is the limit for a table.")
        collected.append(row)
    if not any(any(row.cells) for row in collected):
        raise InputError(f"{path}: the file is empty.")
    return collected


def _separator(head: list[str]) -> str:
    """The mark that splits most lines; a comma comes last, as it may be a decimal mark. Failing all, space."""
    splits = {mark: sum(len(next(csv.reader([line], delimiter=mark))) > 1 for line in head) for mark in "\t;,"}
    best = max(splits, key=splits.__getitem__)
    if 2 * splits[best] > len(head):
        return best
    words = [line.split()[:100] for line in head]
    return " " if head and 2 * sum(len(row) > 1 and is_number(row[-1]) for row in words) >= len(head) else "\t"


def _text_rows(lines: list[str], separator: str) -> Iterator[Line]:
    ended = ((line.strip() if separator == " " else line) + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield Line(number, list(map(str.strip, cells)))
            number = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {number}: {error}") from None


def _workbook_rows(path: Path) -> Iterator[Line]:
    """The first visible sheet."""
    from contextlib import closing
    from zipfile import BadZipFile, ZipFile

    from openpyxl import load_workbook

    try:
        with ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            sheet = next(sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            sheet.reset_dimensions()
            for number, row in enumerate(sheet.iter_rows(), start=1):
                yield Line(number, [_shown(cell) for cell in row])
    except (BadZipFile, KeyError, OSError, StopIteration, SyntaxError) as error:
        raise InputError(f"{path}: not a readable workbook ({error}). Save it again as .xlsx or CSV.") from None


def _shown(cell: Any) -> str:
    """A cell's value as text, with the leading zeros that its format displays."""
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return str(cell.value).strip()
