"""Works out the row of each parcel: its name, network, centroid, structure, hemisphere and size."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError, suggest
from fcverse.io.atlases.layout import AtlasLayout
from fcverse.io.image_names import LEFT, RIGHT

COLUMNS = ("index", "name", "network", "x", "y", "z", "structure", "hemisphere", "size")
MIDLINE_MM = 2.0
BILATERAL_SHARE = 0.2
"""A parcel with this share of its voxels on each side, clear of the midline, is of both hemispheres."""
_SCHAEFER = re.compile(r"(?:Schaefer2018_)?\d+Networks_(?P<hemisphere>[LR])H_(?P<network>[^_]+)_.+")
_CABNP = re.compile(r"(?P<network>.+)-\d+_(?P<hemisphere>L|R|LR)-(?P<region>[A-Za-z]+)")
_SIDED = re.compile(r"(?:(?P<hemisphere>[LR])(?:H|eft|ight)?[_-].+)|(?:.+_(?P<last>[LR]))")


def describe(
    layout: AtlasLayout, given: pd.DataFrame, meshes: Mapping[str, Floats], grayordinates: bool
) -> pd.DataFrame:
    """Fill in what `given` leaves open, from the names and from a layout whose labels are 1 to len(given).

    With `grayordinates` the voxels are those of a CIFTI file, which are all subcortex.
    """
    given = given.reset_index(drop=True).drop(columns="size", errors="ignore")
    given = given.mask(given.isin([""]))
    names = given.reindex(columns=["name"])["name"].astype(object).fillna(given["index"].astype(str))
    parcels = given.assign(name=names)
    for source in (pd.DataFrame(map(_from_name, names)), _measure(layout, len(given), meshes, grayordinates)):
        for column in source:
            parcels[column] = (
                parcels[column].where(parcels[column].notna(), source[column]) if column in parcels else source[column]
            )
    if "x" in parcels:
        side = parcels["x"].dropna().map(lambda x: "LR" if abs(x) < MIDLINE_MM else "LR"[x > 0])
        parcels["hemisphere"] = parcels.reindex(columns=["hemisphere"])["hemisphere"].astype(object).fillna(side)
    return tidy(parcels)


def tidy(parcels: pd.DataFrame) -> pd.DataFrame:
    """The usual columns first, and none that is empty. Names that several parcels share get the index added."""
    shared = parcels["name"].duplicated(keep=False)
    parcels = parcels.assign(name=parcels["name"].mask(shared, parcels["name"] + "_" + parcels["index"].astype(str)))
    return parcels.reindex(columns=list(dict.fromkeys([*COLUMNS, *parcels]))).dropna(axis=1, how="all")


def select(parcels: pd.DataFrame, keep: Mapping[str, list[str]], atlas: str) -> pd.DataFrame:
    """The rows that match in every column of `keep`. A value that matches nothing is a mistake."""
    kept = np.ones(len(parcels), dtype=bool)
    for column, values in keep.items():
        if column.casefold() not in parcels:
            raise InputError(f"atlas {atlas}: keep: there is no column {column!r}. {suggest(column, parcels.columns)}")
        cells = parcels[column.casefold()].dropna().astype(str)
        if unknown := [value for value in values if value not in set(cells)]:
            raise InputError(
                f"atlas {atlas}: keep: no parcel has {column} {unknown[0]!r}. {suggest(unknown[0], cells.unique())}"
            )
        kept &= parcels.index.isin(cells.index[cells.isin(values)])
    if not kept.any():
        raise InputError(f"atlas {atlas}: keep: no parcel meets all of these conditions together.")
    return parcels[kept].reset_index(drop=True)


def _from_name(name: str) -> dict[str, str]:
    if match := _SCHAEFER.fullmatch(name):
        return {**match.groupdict(), "structure": "cortex"}
    if match := _CABNP.fullmatch(name):
        return match.groupdict()
    if match := _SIDED.fullmatch(name):
        return {"hemisphere": match["hemisphere"] or match["last"]}
    return {}


def _measure(layout: AtlasLayout, parcels: int, meshes: Mapping[str, Floats], grayordinates: bool) -> pd.DataFrame:
    def total(labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(labels, weights, parcels + 1)[1:]

    if not layout.labels():
        return pd.DataFrame()
    located = [(layout.surfaces[side], points) for side, points in meshes.items() if side in layout.surfaces]
    if wrong := [(len(points), len(labels)) for labels, points in located if len(labels) != len(points)]:
        raise InputError(f"surfaces: a mesh has {wrong[0][0]:,} vertices, but the atlas has {wrong[0][1]:,}.")
    if layout.volume is not None:
        voxels = np.argwhere(layout.volume)
        located.append((layout.volume[tuple(voxels.T)], voxels @ layout.affine[:3, :3].T + layout.affine[:3, 3]))
    counts, sums, sides = np.zeros(parcels), np.zeros((parcels, 3)), np.zeros((2, parcels))
    for labels, points in located:
        counts += total(labels)
        sums += np.column_stack([total(labels, axis) for axis in points.T])
        sides += [total(labels, sign * points[:, 0] >= MIDLINE_MM) for sign in (-1, 1)]
    size = np.sum([total(labels[labels > 0]) for labels in layout.labels()], axis=0)
    left, right = (total(layout.surfaces.get(side, np.zeros(0, np.int32))) for side in (LEFT, RIGHT))

    placed, cortex = (counts == size) & (size > 0), (left + right == size) & (size > 0)
    centroids = (sums / np.where(placed, counts, np.nan)[:, None]).round(2)
    table = pd.DataFrame(centroids, columns=["x", "y", "z"]).assign(size=size, structure=None, hemisphere=None)
    table.loc[placed & (sides.min(axis=0) >= BILATERAL_SHARE * size), "hemisphere"] = "LR"
    table.loc[cortex, "hemisphere"] = np.select([right == 0, left == 0], ["L", "R"], "LR")[cortex]
    table.loc[cortex, "structure"] = "cortex"
    table.loc[(size > 0) & (left + right == 0) & grayordinates, "structure"] = "subcortex"
    return table
