"""Reads the table that describes an atlas's parcels, and joins it to the labels by name or index, never by position."""

import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from fcverse.core.arrays import Row
from fcverse.core.errors import InputError
from fcverse.io.rows import read_rows
from fcverse.io.tables import read_table

ALIASES = {
    "index": ("index", "id", "parcelid", "node", "number", "roi", "label"),
    "name": ("name", "label", "labels", "label_name", "roi"),
    "network": ("network", "network_label", "community", "community_yeo"),
    "hemisphere": ("hemisphere", "hem", "hemi"),
}
"""The first of these that a table has serves as the column. An index must be whole numbers and a name must not."""
_WHOLE = re.compile(r"[0-9]{1,9}(\.0*)?")


def read_labels(path: Path) -> list[Row]:
    """A table with a header; a look-up table with none (index, name, ...); or XML, as AAL comes with."""
    rows = _xml_rows(path) if path.suffix.casefold() == ".xml" else _lookup_rows(path) or _table_rows(path)
    if repeated := [index for index, count in Counter(row.get("index") for row in rows).items() if index and count > 1]:
        raise InputError(f"{path}: index {repeated[0]} has more than one row. Give each parcel one.")
    return [row for row in rows if row.get("index") != 0]


def join_labels(present: list[int], names: dict[int, str], table: list[Row], path: Path) -> dict[int, Row]:
    """The table's rows by label. `present` are the labels in use, and `names` what the atlas file itself calls them."""
    own = {names[index]: index for index in present if index in names}
    if len(own) == len(present):
        own = {name: index for index, name in names.items()} | own
        for column in table[0]:
            found = {own[row[column]]: row for row in table if row[column] in own}
            if found.keys() >= set(present) and len(found) == sum(row[column] in own for row in table):
                renamed = column == "cifti_label"
                return {index: row if renamed else row | {"name": names[index]} for index, row in found.items()}
        if "name" in table[0]:
            known = {row["name"] for row in table}
            lacking = next((name for name in own if name not in known), None)
            raise InputError(
                f"{path}: {f'has no row named {lacking!r}' if lacking else 'repeats names'}, so it may be for another "
                "atlas or order. Use the names in the atlas file, or remove the name column to join by index."
            )
    if "index" not in table[0]:
        raise InputError(f"{path}: has no `index` column of whole numbers. Add one with each parcel's label value.")
    found = {row["index"]: row for row in table}
    if missing := [index for index in present if index not in found]:
        listed = ", ".join(map(str, missing[:10]))
        raise InputError(f"{path}: has no row for {len(missing)} of the atlas's labels ({listed}). Is it this atlas's?")
    return found


def _table_rows(path: Path) -> list[Row]:
    table = read_table(path)
    columns: dict[str, list] = {
        column: [None if cell.casefold() in {"", "n/a"} else cell for cell in table.text(column)]
        for column in table.columns
    }
    whole = {column for column in table.columns if all(map(_WHOLE.fullmatch, table.text(column)))}
    if "index" in columns and "index" not in whole:
        line, cell = next(
            pair for pair in zip(table.lines, table.text("index"), strict=True) if not _WHOLE.fullmatch(pair[1])
        )
        raise InputError(f"{path}, line {line}: the index {cell!r:.40} is not a whole number.")
    for name, spellings in ALIASES.items():
        fitting = {"index": whole, "name": columns.keys() - whole}.get(name, columns.keys())
        if spelling := next((spelling for spelling in spellings if spelling in fitting), None):
            columns[name] = columns[spelling]
    if "index" in columns:
        columns["index"] = [int(cell.partition(".")[0]) for cell in columns["index"]]
    for axis in columns.keys() & set("xyz"):
        columns[axis] = [None if value != value else value for value in table.numbers(axis).tolist()]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def _lookup_rows(path: Path) -> list[Row]:
    """Nothing unless each line that is no comment starts with a whole number, in which case there is no header."""
    lines = [" ".join(line.cells).split() if len(line.cells) == 1 else line.cells for line in read_rows(path)[0]]
    lines = [cells for cells in lines if any(cells) and not cells[0].startswith("#")]
    if not all(len(cells) > 1 and cells[0].isdecimal() and not cells[1].lstrip("-").isdecimal() for cells in lines):
        return []
    return [{"index": int(cells[0]), "name": cells[1]} for cells in lines]


def _xml_rows(path: Path) -> list[Row]:
    try:
        labels = list(ElementTree.parse(path).iter("label"))
        rows = [{"index": int(label.findtext("index", "")), "name": label.findtext("name")} for label in labels]
    except (OSError, ValueError, ElementTree.ParseError):
        rows = []
    if not rows:
        raise InputError(f"{path}: expected XML whose <label> elements each hold an <index> and a <name>.")
    return rows
