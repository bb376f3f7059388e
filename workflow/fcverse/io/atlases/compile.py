"""Reads an atlas's files into a layout and a row for each parcel."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fcverse.core.arrays import Row
from fcverse.core.errors import InputError
from fcverse.io.atlases.describe import describe, distinct_names, select
from fcverse.io.atlases.formats import MAX_PARCELS, Names, read_dlabel, read_gifti, read_meshes, read_volume
from fcverse.io.atlases.labels import join_labels, read_labels
from fcverse.io.atlases.layout import Layout

MOST_EMPTY = 0.1
"""If more of its rows than this have no point, a table is a general look-up table and those rows are no parcels."""


@dataclass(frozen=True)
class Recipe:
    """An atlas as files on this machine. The fields are those of AtlasSource and of the catalog's Form."""

    title: str
    images: list[Path]
    labels: Path | None
    surfaces: list[Path]
    keep: dict[str, list[str]]
    radius: float | None = None
    map: int | None = None
    facts: tuple[tuple[int, int, str, str], ...] = ()
    alternate: bool = False

    @property
    def files(self) -> list[Path]:
        return [*self.images, *filter(None, [self.labels]), *self.surfaces]

    @property
    def format(self) -> str:
        endings = {".dlabel.nii": "dlabel", ".gii": "gifti", ".nii": "volume", ".nii.gz": "volume"}
        name = self.images[0].name.casefold()
        return next((kind for ending, kind in endings.items() if name.endswith(ending)), "spheres")


def compile_atlas(recipe: Recipe) -> tuple[Layout, list[Row]]:
    """The kept parcels in the order of their labels, which the layout numbers from 1."""
    _check_options(recipe)
    if recipe.format == "spheres":
        return _spheres(recipe)
    layout, names = _read(recipe)
    present = np.unique(np.concatenate([labels[labels > 0] for labels in layout.labels()])).tolist()
    known: dict[int, Row] = {index: {"name": name} for index, name in names.items()}
    if recipe.labels:
        table = join_labels(present, names, read_labels(recipe.labels), recipe.labels)
        known = {index: known.get(index, {}) | row for index, row in table.items()}
    empty = known.keys() - set(present)
    indices = sorted(present if len(empty) > MOST_EMPTY * len(known) else [*present, *empty])
    given = [
        known.get(index, {})
        | {"index": index}
        | {column: value for first, last, column, value in recipe.facts if first <= index <= last}
        for index in indices
    ]
    rows = describe(layout.renumbered(indices), given, read_meshes(recipe.surfaces), recipe.format == "dlabel")
    rows = select(distinct_names(rows), recipe.keep, recipe.title)
    return layout.renumbered([row["index"] for row in rows]), rows


def _read(recipe: Recipe) -> tuple[Layout, Names]:
    if recipe.format == "dlabel":
        return read_dlabel(recipe.images[0], recipe.map)
    if recipe.format == "gifti":
        return read_gifti(recipe.images, recipe.map, recipe.alternate)
    return read_volume(recipe.images[0]), {}


def _check_options(recipe: Recipe) -> None:
    allowed = {
        "a second path": (recipe.images[1:], {"gifti"}),
        "radius": (recipe.radius, {"spheres"}),
        "labels": (recipe.labels, {"volume", "dlabel", "gifti"}),
        "surfaces": (recipe.surfaces, {"dlabel", "gifti"}),
        "map": (recipe.map, {"dlabel", "gifti"}),
    }
    for option, (given, formats) in allowed.items():
        if given and recipe.format not in formats:
            raise InputError(f"{recipe.images[0]}: {option} has no meaning for this kind of atlas. Remove it.")


def _spheres(recipe: Recipe) -> tuple[Layout, list[Row]]:
    path = recipe.images[0]
    if recipe.radius is None:
        raise InputError(f"{path}: is taken for a table of sphere centres. Give their `radius:` in mm.")
    given = [{"index": number} | row for number, row in enumerate(read_labels(path), start=1)]
    if lacking := [row["index"] for row in given if any(row.get(axis) is None for axis in "xyz")]:
        raise InputError(f"{path}: sphere {lacking[0]} lacks a coordinate. Each needs `x`, `y` and `z` in mm.")
    if len(given) > MAX_PARCELS:
        raise InputError(f"{path}: has {len(given):,} spheres; the limit for an atlas is {MAX_PARCELS:,}.")
    rows = describe(Layout(), sorted(given, key=lambda row: row["index"]), {}, grayordinates=False)
    rows = select(distinct_names(rows), recipe.keep, recipe.title)
    spheres = np.array([[row["x"], row["y"], row["z"], recipe.radius] for row in rows])
    return Layout(spheres=spheres, parcels=len(rows)), rows
