"""The one reader of users' tables: a header, then rows of text."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from statistics import median_low

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError, suggest
from fcverse.io.rows import HEAD, MISSING, Line, is_number, read_rows, to_numbers


@dataclass(frozen=True)
class Table:
    """Columns of text under case-folded names. A column becomes numbers only when asked for as numbers."""

    path: Path
    lines: list[int]
    """The line of the file on which each row starts."""
    cells: dict[str, list[str]]
    separator: str
    notes: list[str] = field(default_factory=list)
    """What was passed over or taken as missing. Those who interpret a column add to it."""
    files: list[Path] = field(default_factory=list)
    """The file of each row, in a table that was stacked from several."""

    @property
    def columns(self) -> list[str]:
        return list(self.cells)

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, column: str) -> list[str]:
        """The cells as they were typed, less surrounding space."""
        if (name := column.casefold()) not in self.cells:
            raise InputError(f"{self.path}: there is no column {column!r}. {suggest(column, self.cells)}")
        return list(self.cells[name])

    def numbers(self, column: str) -> Floats:
        """The cells as numbers; n/a, NA, NaN and blank give NaN."""
        return to_numbers(self.text(column), self.separator, lambda row: f"{self.place(row)}, column {column!r}")

    def is_numeric(self, column: str) -> bool:
        """Whether every cell is a number or missing."""
        return all(map(is_number, self.text(column)))

    def place(self, row: int) -> str:
        """The file and line of a row, for a message."""
        return f"{self.files[row] if self.files else self.path}, line {self.lines[row]}"

    def take(self, rows: Sequence[int]) -> "Table":
        return replace(
            self,
            lines=[self.lines[row] for row in rows],
            cells={name: [cells[row] for row in rows] for name, cells in self.cells.items()},
            files=[self.files[row] for row in rows] if self.files else [],
        )


def stack_tables(tables: Sequence[Table]) -> Table:
    """The rows of all, under the columns of any."""
    names = dict.fromkeys(name for table in tables for name in table.cells)
    return replace(
        tables[0],
        lines=[line for table in tables for line in table.lines],
        cells={name: [cell for table in tables for cell in table.cells.get(name, [""] * len(table))] for name in names},
        notes=[note for table in tables for note in table.notes],
        files=[table.path for table in tables for _ in table.lines],
    )


def read_table(path: str | Path, required: Iterable[str] = (), aliases: Mapping[str, str] | None = None) -> Table:
    """Read a table separated by tabs, commas or semicolons, or the first sheet of a workbook.

    `aliases` maps other spellings of a column to its name; one is not applied where the name itself is present.
    A required or aliased name may be spelled with spaces for underscores.
    Blank rows, title rows above the header, a row of descriptions below it and an unnamed column of row numbers are
    passed over.
    """
    path = Path(path)
    needed = [name.casefold() for name in required]
    spellings = {other.casefold(): name.casefold() for other, name in (aliases or {}).items()}
    spellings = {name: name for name in (*needed, *spellings.values())} | spellings
    rows, separator = read_rows(path)
    rows = _below_comments([row for row in rows if any(row.cells)], separator)
    start = _header_row(rows[:HEAD], needed, spellings)
    header, body = rows[start], rows[start + 1 :]
    names = _names(header.cells, spellings)

    problems = [
        f"{path}, line {header.number}: the header has no column {name!r}; it has {_listed(names)}. Add or rename one."
        for name in needed
        if name not in names
    ]
    problems += [
        f"{path}, line {header.number}: {count} columns are read as {name!r}. Rename or remove all but one."
        for name, count in Counter(filter(None, names)).items()
        if count > 1
    ]
    if problems:
        raise InputError(*problems)
    if not body:
        raise InputError(f"{path}: there are no rows below the header on line {header.number}.")
    _check_rows(path, header, body, separator)

    columns = zip_longest(*(row.cells for row in (header, *body)), fillvalue="")
    cells = {name: list(column[1:]) for name, column in zip(names, columns, strict=False) if name}
    table = Table(path, [row.number for row in body], cells, separator)
    if not _starts_with_descriptions(table, (needed or table.columns)[0]):
        return table
    table.notes.append(f"{path.name}: line {body[0].number} describes the columns, and was passed over.")
    return table.take(range(1, len(table)))


def _below_comments(rows: list[Line], separator: str) -> list[Line]:
    """Leading lines that start with # are comments. The last is the header if it fits a row of values below it."""
    start = next((index for index, row in enumerate(rows) if not row.cells[0].startswith("#")), 0)
    if not start:
        return rows
    (number, (first, *rest)), below = rows[start - 1], rows[start].cells
    cells = rest if first == "#" and len(rest) == len(below) else [first.lstrip("# "), *rest]
    all_text = not any(cell and is_number(cell) for cell in below)
    fits = len(cells) == len(below) and (not all_text or (separator != " " and len(rest) > 0 and all(rest)))
    return [Line(number, cells)] * fits + rows[start:]


def _starts_with_descriptions(table: Table, key: str) -> bool:
    """Whether the first row holds descriptions or units, as in NDA's files: words above numbers, and no identifier."""
    first = [cells[0] for cells in table.cells.values() if cells[0].casefold() not in MISSING]
    if len(table) < 2 or any(map(is_number, first)):
        return False
    name, *others = table.cells[key]
    if not name or (" " in name and not any(" " in other for other in others)):
        numeric = (cells for cells in table.cells.values() if not is_number(cells[0]) and any(cells[1:]))
        return any(all(map(is_number, cells[1:])) for cells in numeric)
    return False


def _names(cells: list[str], spellings: Mapping[str, str]) -> list[str]:
    folded = [cell.casefold() for cell in cells]
    present = set(folded)
    known = [spellings.get(name) or spellings.get(name.replace(" ", "_"), name) for name in folded]
    return [name if meant in present else meant for name, meant in zip(folded, known, strict=True)]


def _listed(names: list[str]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:12]) + (", ..." if len(names) > 12 else "")


def _header_row(head: list[Line], needed: list[str], spellings: Mapping[str, str]) -> int:
    """The first row with most of the expected names, or else the first that is over half as full as is usual."""
    found = [len(set(needed or spellings.values()) & set(_names(row.cells, spellings))) for row in head]
    if max(found) > (not needed):
        return found.index(max(found))
    filled = [sum(map(bool, row.cells)) for row in head]
    return next(index for index, count in enumerate(filled) if 2 * count > median_low(filled))


def _column(body: list[Line], index: int) -> list[str]:
    return [row.cells[index] if index < len(row.cells) else "" for row in body]


def _check_rows(path: Path, header: Line, body: list[Line], separator: str) -> None:
    """Refuse rows that do not fit the header. A workbook leaves out empty cells at the end of a row."""
    width = max(index for index, name in enumerate(header.cells) if name) + 1
    folded = [name.casefold() for name in header.cells[:width]]
    problems = []
    for number, cells in body:
        if any(cells[width:]) or (separator and len(cells) < width):
            problems.append(
                f"{path}, line {number}: {len(cells)} cells, but the header on line {header.number} names {width}. "
                "Give each row a cell for each column, and put quotes around a cell that holds the separator."
            )
        elif all(cell.casefold() == name for cell, name in zip(cells, folded, strict=False)):
            problems.append(f"{path}, line {number}: the header is repeated. Delete this line.")
        if len(problems) == 10:
            break
    if problems:
        raise InputError(*problems)
    for index, name in enumerate(folded):
        values = [] if name else _column(body, index)
        if any(values) and not (index == 0 and all(map(str.isdecimal, values))):
            raise InputError(f"{path}, line {header.number}: column {index + 1} has values but no name. Name it.")
