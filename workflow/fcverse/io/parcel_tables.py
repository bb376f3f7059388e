"""Reads the table that describes an atlas's parcels, under the column names that atlases are published with."""

import re
from itertools import chain
from pathlib import Path

import pandas as pd

from fcverse.core.errors import InputError
from fcverse.io.rows import HEAD, Line, is_number, read_rows
from fcverse.io.tables import Table, read_table

AXES = ("x", "y", "z")
_PARCEL = "(roi|parcel|region|node|label|area)"
SPELLINGS = {
    "index": ("index", f"{_PARCEL}?(id|index|idx|number|num|no|value|label)", "component", _PARCEL),
    "name": ("names?", f"({_PARCEL}|difumo)(name|label)s?", "labels?", f"{_PARCEL}s?"),
    "network": (
        "networks?",
        "net(work)?(label|name|assignment)s?",
        "community(yeo)?",
        "yeo(networks?)?7?(networks?)?|network7|7networks?",
        "yeo(networks?)?17(networks?)?|network17|17networks?",
        "modules?|(suggested)?system|rsn",
    ),
    "hemisphere": ("hemisphere", "hemi?|lr|side"),
}
"""For each column, the names that stand for it, in order of preference and without spaces or punctuation."""
_COORDINATE = r"(mni|mni152|cent(roid|er|re)|co[gm]|coords?|pos|mm)*"
_CENTROIDS = [[f"{_COORDINATE}{axis}{_COORDINATE}" for axis in axes] for axes in (AXES, "ras")]
_TRIPLE = r"(centroid|mni|coords?|coordinates|xyz)+"
_KNOWN = re.compile("|".join([*chain(*SPELLINGS.values()), "structure", *_CENTROIDS[0], _TRIPLE]))
_WHOLE = re.compile(r"[0-9]{1,9}(\.0*)?")


def read_parcel_table(path: Path) -> pd.DataFrame:
    """A row for each parcel, in the file's order. Cells are text, "" where missing; `x`, `y` and `z` are numbers.

    Whatever the file calls them, the columns `index`, `name`, `network`, `hemisphere` and `x`, `y`, `z` stand under
    these names too. With no header, the file is a list of names, of indices, of both, or of centroids.
    """
    table = _without_header(path) or read_table(path)
    texts = {name: ["" if cell.casefold() == "n/a" else cell for cell in cells] for name, cells in table.cells.items()}
    whole = [name for name, cells in texts.items() if all(map(_WHOLE.fullmatch, cells))]
    if "index" in texts and "index" not in whole:
        row = next(row for row, cell in enumerate(texts["index"]) if not _WHOLE.fullmatch(cell))
        raise InputError(f"{table.place(row)}: the index {texts['index'][row]!r:.40} is not a whole number.")
    words = [name for name in texts if name not in whole]
    parcels = pd.DataFrame(texts, dtype=object)
    for column, spellings in SPELLINGS.items():
        # A network's name says more than its number.
        fitting = {"index": whole, "name": words}.get(column, words + whole)
        if column not in texts and (found := _first(fitting, *spellings)):
            parcels[column] = texts[found]
    if "index" in parcels:
        parcels["index"] = [str(int(cell.partition(".")[0])) for cell in parcels["index"]]
    return parcels.assign(**_centroids(table))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _first(columns: list[str], *spellings: str) -> str | None:
    return next((name for one in spellings for name in columns if re.fullmatch(one, _plain(name))), None)


def _centroids(table: Table) -> dict[str, list[float]]:
    found = [[_first(table.columns, spelling) for spelling in spellings] for spellings in _CENTROIDS]
    if complete := next(filter(all, found), None):
        return {axis: table.numbers(str(column)).tolist() for axis, column in zip(AXES, complete, strict=True)}
    if given := list(filter(None, found[0])):
        raise InputError(f"{table.path} has {' and '.join(given)}, but a centroid needs x, y and z. Add the rest.")
    if column := _first(table.columns, _TRIPLE):
        points = [re.findall(r"-?[0-9]+(?:\.[0-9]+)?", cell) for cell in table.text(column)]
        if all(len(point) == len(AXES) for point in points):
            return {axis: [float(point[place]) for point in points] for place, axis in enumerate(AXES)}
    return {}


def _without_header(path: Path) -> Table | None:
    """The file under the header that it lacks, or None if it has one."""
    rows, separator = read_rows(path)
    rows = [Line(number, filled) for number, cells in rows if (filled := list(filter(None, cells)))]
    rows = [row for row in rows if not row.cells[0].startswith("#")]
    if len(rows) == 1:
        rows = [Line(rows[0].number, [cell]) for cell in rows[0].cells]
    if not rows:
        return None
    if all(_WHOLE.fullmatch(cells[0]) and len(cells) > 1 and not is_number(cells[1]) for _, cells in rows):
        columns = {"index": [cells[0] for _, cells in rows], "name": [_name(cells[1:], separator) for _, cells in rows]}
    elif len({cells[0] for _, cells in rows if _is_name_and_index(cells)}) == len(rows):
        columns = {"index": [cells[1] for _, cells in rows], "name": [cells[0] for _, cells in rows]}
    elif all(len(cells) == len(AXES) and all(map(is_number, cells)) for _, cells in rows):
        columns = {axis: [cells[place] for _, cells in rows] for place, axis in enumerate(AXES)}
    elif all(len(cells) == 1 for _, cells in rows) or (separator == " " and not _has_header(rows)):
        if rows[0].cells in (["x"], ["0"]) and not is_number(rows[-1].cells[0]):  # R's and pandas's header for a list
            rows = rows[1:]
        elif heading := [place for place, row in enumerate(rows[:3]) if _KNOWN.fullmatch(_plain("".join(row.cells)))]:
            if separator != " ":
                return None
            rows = rows[heading[0] + 1 :]
        names = [" ".join(cells) for _, cells in rows]
        columns = {"index" if all(map(_WHOLE.fullmatch, names)) else "name": names}
    elif all(any(map(is_number, cells)) for _, cells in rows[:HEAD]) and not _has_header(rows):
        raise InputError(f"{path}: the table has no header. Name its columns, such as index, name, network, x, y, z.")
    else:
        return None
    return Table(path, [row.number for row in rows], columns, separator) if rows else None


def _is_name_and_index(cells: list[str]) -> bool:
    return len(cells) == 2 and not is_number(cells[0]) and bool(_WHOLE.fullmatch(cells[1]))


def _has_header(rows: list[Line]) -> bool:
    """Whether a row near the top names columns. Among words, `Area 1` and `ROI 7` are parcels."""
    named = (cells for _, cells in rows[:HEAD] if len(cells) > 1 and not any(map(is_number, cells)))
    return any(_KNOWN.fullmatch(_plain(cell)) for cells in named for cell in cells)


def _name(cells: list[str], separator: str) -> str:
    """The name in a row of a look-up table. Between spaces it runs up to the colours, or other numbers, at the end."""
    if separator != " ":
        return cells[0]
    last = max(place for place, cell in enumerate(cells) if not is_number(cell))
    return " ".join(
        cells if last == len(cells) - 2 and len(cells[-1]) < 4 and "_" not in cells[0] else cells[: last + 1]
    )
