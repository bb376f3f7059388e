"""Reads an atlas's files into a layout and a row for each parcel."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fcverse.core.errors import InputError
from fcverse.io.atlases.describe import describe, select
from fcverse.io.atlases.formats import MAX_PARCELS, Names, read_dlabel, read_hemispheres, read_meshes, read_volume
from fcverse.io.atlases.labels import join_labels, read_labels
from fcverse.io.atlases.layout import AtlasLayout
from fcverse.io.atlases.reordering import reordered

ENDINGS = {
    "dlabel": (".dlabel.nii",),
    "hemispheres": (".gii", ".annot"),
    "volume": (".nii", ".nii.gz", ".mgz"),
    "spheres": (".tsv", ".csv", ".txt", ".xlsx", ".xlsm", ".1d", ".node", ".dat"),
}
MOST_EMPTY = 0.1
"""If more of its rows than this have no point, a table is a general look-up table and those rows are no parcels."""


@dataclass(frozen=True)
class AtlasRecipe:
    """An atlas as files on this machine. The fields are those of AtlasSource and of the catalog's AtlasForm."""

    title: str
    images: list[Path]
    labels: Path | None
    surfaces: list[Path]
    keep: dict[str, list[str]]
    radius: float | None = None
    map: int | None = None
    facts: tuple[tuple[int, int, str, str], ...] = ()
    alternate: bool = False
    reorder: tuple[Path, ...] = ()

    @property
    def files(self) -> list[Path]:
        return [*self.images, *filter(None, [self.labels]), *self.reorder, *self.surfaces]

    @property
    def format(self) -> str:
        name = self.images[0].name.casefold()
        if kind := next((kind for kind, endings in ENDINGS.items() if name.endswith(endings)), None):
            return kind
        raise InputError(
            f"{self.images[0]}: an atlas cannot be read from this kind of file. Give a NIfTI or .mgz label volume, a "
            ".dlabel.nii, .label.gii or .annot files, or a table of sphere centres."
        )


def compile_atlas(recipe: AtlasRecipe) -> tuple[AtlasLayout, pd.DataFrame]:
    """The kept parcels in the order of their labels, which the layout numbers from 1."""
    _check_options(recipe)
    if recipe.format == "spheres":
        return _spheres(recipe)
    layout, names = _read(recipe)
    present = np.unique(np.concatenate([labels[labels > 0] for labels in layout.labels()])).tolist()
    known = pd.DataFrame({"name": pd.Series(names, dtype=object)})
    if recipe.labels:
        table = join_labels(present, names, read_labels(recipe.labels), recipe.labels)
        for column in table.columns.intersection(["network", "structure", "hemisphere"]):
            table[column] = table[column].groupby(table[column].str.casefold()).transform("min")  # one letter case
        known = table if "name" in table else table.join(known)
    empty = set(known.index) - set(present)
    indices = sorted(present if len(empty) > MOST_EMPTY * len(known) else [*present, *empty])
    given = known.reindex(indices).assign(index=indices)
    for first, last, column, value in recipe.facts:
        given[column] = (
            given.reindex(columns=[column])[column].astype(object).mask(given["index"].between(first, last), value)
        )
    parcels = describe(layout.renumbered(indices), given, read_meshes(recipe.surfaces), recipe.format == "dlabel")
    parcels = select(parcels, recipe.keep, recipe.title)
    return layout.renumbered(parcels["index"].tolist()), parcels


def _read(recipe: AtlasRecipe) -> tuple[AtlasLayout, Names]:
    if recipe.format == "dlabel":
        return read_dlabel(recipe.images[0], recipe.map)
    if recipe.format == "hemispheres":
        return read_hemispheres(recipe.images, recipe.map, recipe.alternate)
    if recipe.reorder:
        return reordered(recipe.images[0], *recipe.reorder), {}
    return read_volume(recipe.images[0]), {}


def _check_options(recipe: AtlasRecipe) -> None:
    allowed = {
        "a second path": (recipe.images[1:], {"hemispheres"}),
        "radius": (recipe.radius, {"spheres"}),
        "labels": (recipe.labels, {"volume", "dlabel", "hemispheres"}),
        "surfaces": (recipe.surfaces, {"dlabel", "hemispheres"}),
        "map": (recipe.map, {"dlabel", "hemispheres"}),
    }
    for option, (given, formats) in allowed.items():
        if given and recipe.format not in formats:
            raise InputError(f"{recipe.images[0]}: {option} has no meaning for this kind of atlas. Remove it.")


def _spheres(recipe: AtlasRecipe) -> tuple[AtlasLayout, pd.DataFrame]:
    path, given = recipe.images[0], read_labels(recipe.images[0])
    centres = given.reindex(columns=["x", "y", "z"])
    if centres.isna().all(axis=None):
        raise InputError(
            f"{path}: as an atlas, a table gives the centres of spheres, and this has no columns x, y and z. "
            "If it names the labels of an image, give that as `path` and this as `labels`."
        )
    if recipe.radius is None:
        raise InputError(f"{path}: is taken for a table of sphere centres. Give their `radius:` in mm.")
    given["index"] = given["index"].astype(int) if "index" in given else given.index + 1
    if (lacking := given["index"][centres.isna().any(axis=1)]).size:
        raise InputError(f"{path}: sphere {lacking.iloc[0]} lacks a coordinate. Each needs `x`, `y` and `z` in mm.")
    if len(given) > MAX_PARCELS:
        raise InputError(f"{path}: has {len(given):,} spheres; the limit for an atlas is {MAX_PARCELS:,}.")
    parcels = select(
        describe(AtlasLayout(), given.sort_values("index"), {}, grayordinates=False), recipe.keep, recipe.title
    )
    spheres = parcels[["x", "y", "z"]].assign(radius=recipe.radius).to_numpy(float)
    return AtlasLayout(spheres=spheres, parcels=len(parcels)), parcels
