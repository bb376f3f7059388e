"""Splits a text file or an Excel workbook into rows of cells, and reads cells as numbers."""

import csv
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from charset_normalizer import from_bytes

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError

MAX_BYTES = 128 * 2**20
MAX_CELLS = 10_000_000
_TOO_LARGE = "Save a larger array of numbers as .npy or .mat."
HEAD = 50
"""The rows from which the separator and the header are found."""
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MISSING = frozenset({"", "n/a", "na", "nan", "#n/a", "<na>"})
_AS_NAN = dict.fromkeys(("", "n/a", "NA"), "nan")
_GROUPING = " \u00a0\u202f'\u2019"
_NUMBER = re.compile(
    rf"[-+\u2212]?(?:(?:[0-9]+(?:[{_GROUPING}][0-9]{{3}})*(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?|[iI]nf)"
)
_PLAIN = str.maketrans(",\u2212", ".-", _GROUPING)
_QUOTED = re.compile(r'"[^"]*"')
_THOUSANDS = re.compile(r"[-+\u2212]?[1-9][0-9]{0,2},[0-9]{3}")


class Line(NamedTuple):
    """A row of a file, with its line number and its cells stripped of surrounding space."""

    number: int
    cells: list[str]


def read_rows(path: Path) -> tuple[list[Line], str]:
    """The rows of a file, and its separator, which is "" for a workbook. An empty line has no cells."""
    if is_workbook(path):
        _check_file(path, MAX_BYTES)
        return _collect(path, _workbook_rows(path)), ""
    lines, separator = read_lines(path)
    return split_lines(path, lines, separator), separator


def is_workbook(path: Path) -> bool:
    return path.suffix.casefold() in {".xlsx", ".xlsm"}


def read_lines(path: Path, max_bytes: int | None = None) -> tuple[list[str], str]:
    """The lines of a text file, and the separator of their cells."""
    _check_file(path, max_bytes or MAX_BYTES)
    try:
        # Tables are not prose, so the first encoding that fits is taken, however odd the text looks.
        fitting = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=math.inf)
        decoded = min(fitting, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(
            f"{path}: this is not text in UTF-8, UTF-16 or Windows-1252. Save it as 'CSV UTF-8' or as .xlsx."
        )
    lines = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")
    if re.fullmatch("sep=.", lines[0]):  # Excel's hint
        lines[0] = ""
    return lines, _separator(list(islice((line[:400] for line in lines if line.strip()[:1] not in "#"), HEAD)))


def split_lines(path: Path, lines: list[str], separator: str) -> list[Line]:
    try:
        return _collect(path, _text_rows(lines, separator))
    except csv.Error as error:
        raise InputError(f"{path}, {error}. Check its quotation marks.") from None


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with a decimal point or comma, or a mark for a missing one."""
    return _NUMBER.fullmatch(cell) is not None or cell.casefold() in MISSING


def to_numbers(cells: Sequence[str], separator: str, place: Callable[[int], str], finite: bool = True) -> Floats:
    """Cells as numbers, NaN where missing. `place` says where the cell of an index is, for errors."""
    if separator == ";" and (pointed := [index for index, cell in enumerate(cells) if "." in cell]):
        grouped = all(_THOUSANDS.fullmatch(cells[index].replace(".", ",")) for index in pointed)
        if grouped and any(map(str.isdecimal, cells)):
            raise InputError(
                f"{place(pointed[0])}: the point in {cells[pointed[0]]!r} could mark decimals or thousands. "
                "Save the file with no mark for thousands, or with commas or tabs between the cells."
            )
    if "_" not in "".join(cells):  # Python would read 1_2 as 12
        try:
            values = np.fromiter(map(float, map(_AS_NAN.get, cells, cells)), np.float64, len(cells))
        except ValueError:
            pass
        else:
            if not (finite and np.isinf(values).any()):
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
    plain = ["nan" if cell.casefold() in MISSING else cell.translate(_PLAIN) for cell in cells]
    values = np.array(plain, dtype=np.float64)
    if finite and (huge := np.flatnonzero(np.isinf(values))).size:
        raise InputError(f"{place(int(huge[0]))}: {cells[huge[0]]!r:.60} is too large to be a measurement.")
    return values


def no_file_reason(path: Path) -> str:
    """Why there is no file at a path from a table; "" if there is one."""
    if os.path.isfile(path):  # noqa: PTH113, as pathlib raises for a name that is too long
        return ""
    if os.path.islink(path):  # noqa: PTH114
        return "is a link that leads to no file. In a DataLad dataset, fetch it with `datalad get`."
    return "is not a file. A relative path starts from the table's own folder."


def _check_file(path: Path, limit: int) -> None:
    if not path.is_file():
        raise InputError(f"{path} {no_file_reason(path)}" if path.is_symlink() else f"{path}: there is no such file.")
    _check_size(path, path.stat().st_size, limit)


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{path}: holds {size / 2**20:.0f} MB; the limit for a table is {limit // 2**20} MB. {_TOO_LARGE}"
        )


def _collect(path: Path, rows: Iterable[Line]) -> list[Line]:
    collected, count = [], 0
    for row in rows:
        if (count := count + max(len(row.cells), 1)) > MAX_CELLS:
            raise InputError(f"{path}: has more than {MAX_CELLS:,} cells, which is the limit for a table. {_TOO_LARGE}")
        collected.append(row)
    if not any(any(row.cells) for row in collected):
        raise InputError(f"{path}: the file is empty.")
    return collected


def _separator(head: list[str]) -> str:
    """The mark that splits most lines; a comma comes last, as it may be a decimal mark. Failing all, space."""
    unquoted = [_QUOTED.sub("q", line.lstrip("\t")) for line in head]
    splits = {mark: sum(mark in line for line in unquoted) for mark in "\t;,"}
    best = max(splits, key=splits.__getitem__)
    if 2 * splits[best] > len(head):
        return best
    words = [line.split() for line in unquoted]
    return " " if head and 2 * sum(len(row) > 1 and any(map(is_number, row)) for row in words) >= len(head) else "\t"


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
    from zlib import error as ZlibError

    from openpyxl import load_workbook

    damage = (LookupError, OSError, StopIteration, SyntaxError, ValueError, TypeError, EOFError, RuntimeError)
    try:
        with ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()), MAX_BYTES)
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            sheet = next(sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            sheet.reset_dimensions()
            for number, row in enumerate(sheet.iter_rows(), start=1):
                yield Line(number, [_shown(cell) for cell in row])
    except InputError:
        raise
    except (BadZipFile, ZlibError, *damage) as error:
        raise InputError(f"{path}: not a readable workbook ({error}). Save it again as .xlsx or CSV.") from None


def _shown(cell: Any) -> str:
    """A cell's value as text, with the leading zeros that its format displays."""
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return str(cell.value).strip()
