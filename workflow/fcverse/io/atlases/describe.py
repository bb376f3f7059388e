"""Works out the row of each parcel: its name, network, centroid, structure, hemisphere and size."""

import re
from collections import Counter

import numpy as np

from fcverse.core.arrays import Floats, Row
from fcverse.core.errors import InputError, suggest
from fcverse.io.atlases.formats import LEFT, RIGHT
from fcverse.io.atlases.layout import Layout

COLUMNS = ("index", "name", "network", "x", "y", "z", "structure", "hemisphere", "size")
MIDLINE_MM = 2.0
_SCHAEFER = re.compile(r"(?:Schaefer2018_)?\d+Networks_(?P<hemisphere>[LR])H_(?P<network>[^_]+)_.+")
_CABNP = re.compile(r"(?P<network>.+)-\d+_(?P<hemisphere>L|R|LR)-(?P<region>[A-Za-z]+)")
_SIDED = re.compile(r"(?:(?P<hemisphere>[LR])(?:H|eft|ight)?[_-].+)|(?:.+_(?P<last>[LR]))")


def describe(layout: Layout, rows: list[Row], meshes: dict[str, Floats], grayordinates: bool) -> list[Row]:
    """Fill in what `rows` leave open, from the names and from a layout whose labels are 1 to len(rows).

    With `grayordinates` the voxels are those of a CIFTI file, which are all subcortex.
    """
    measured = _measure(layout, len(rows), meshes, grayordinates)
    return [_row(given, found) for given, found in zip(rows, measured, strict=True)]


def distinct_names(rows: list[Row]) -> list[Row]:
    """Names that several parcels share get the parcel's index added."""
    counts = Counter(row["name"] for row in rows)
    return [row | {"name": f"{row['name']}_{row['index']}"} if counts[row["name"]] > 1 else row for row in rows]


def select(rows: list[Row], keep: dict[str, list[str]], atlas: str) -> list[Row]:
    """The rows that match in every column of `keep`. A value that matches nothing is a mistake."""
    kept = rows
    for column, values in keep.items():
        cells = dict.fromkeys(str(row[column.casefold()]) for row in rows if row.get(column.casefold()) is not None)
        if not cells:
            known = {name for row in rows for name, cell in row.items() if cell is not None}
            raise InputError(f"atlas {atlas}: keep: there is no column {column!r}. {suggest(column, sorted(known))}")
        if unknown := [value for value in values if value not in cells]:
            raise InputError(
                f"atlas {atlas}: keep: no parcel has {column} {unknown[0]!r}. {suggest(unknown[0], cells)}"
            )
        kept = [row for row in kept if str(row.get(column.casefold())) in values]
    if not kept:
        raise InputError(f"atlas {atlas}: keep: no parcel meets all of these conditions together.")
    return kept


def _row(given: Row, measured: Row) -> Row:
    row = dict.fromkeys(COLUMNS) | measured | _from_name(given.get("name") or "")
    row |= {column: cell for column, cell in given.items() if cell is not None and column != "size"}
    row["name"] = row["name"] or str(row["index"])
    if row["hemisphere"] is None and row["x"] is not None:
        row["hemisphere"] = "LR" if abs(row["x"]) < MIDLINE_MM else "LR"[row["x"] > 0]
    return row


def _from_name(name: str) -> Row:
    if match := _SCHAEFER.fullmatch(name):
        return {**match.groupdict(), "structure": "cortex"}
    if match := _CABNP.fullmatch(name):
        return match.groupdict()
    if match := _SIDED.fullmatch(name):
        return {"hemisphere": match["hemisphere"] or match["last"]}
    return {}


def _measure(layout: Layout, parcels: int, meshes: dict[str, Floats], grayordinates: bool) -> list[Row]:
    def total(labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(labels, weights, parcels + 1)[1:]

    sizes = {structure: total(labels) for structure, labels in layout.surfaces.items()}
    located = [(layout.surfaces[side], points) for side, points in meshes.items() if side in layout.surfaces]
    if wrong := [(len(points), len(labels)) for labels, points in located if len(labels) != len(points)]:
        raise InputError(f"surfaces: a mesh has {wrong[0][0]:,} vertices, but the atlas has {wrong[0][1]:,}.")
    if layout.volume is not None:
        voxels = np.argwhere(layout.volume)
        located.append((layout.volume[tuple(voxels.T)], voxels @ layout.affine[:3, :3].T + layout.affine[:3, 3]))
        sizes["volume"] = total(located[-1][0])
    counts, sums = np.zeros(parcels), np.zeros((parcels, 3))
    for labels, points in located:
        counts += total(labels)
        sums += np.column_stack([total(labels, axis) for axis in points.T])

    rows: list[Row] = []
    for parcel in range(parcels):
        places = {place: int(size[parcel]) for place, size in sizes.items() if size[parcel]}
        row: Row = {"size": sum(places.values())} if sizes else {}
        if counts[parcel] and counts[parcel] == row["size"]:
            row |= dict(zip("xyz", (sums[parcel] / counts[parcel]).round(2).tolist(), strict=True))
        if places and places.keys() <= {LEFT, RIGHT}:
            row |= {"structure": "cortex", "hemisphere": "L" * (LEFT in places) + "R" * (RIGHT in places)}
        elif places and grayordinates and not places.keys() & {LEFT, RIGHT}:
            row["structure"] = "subcortex"
        rows.append(row)
    return rows
