"""Finds which points of an image belong to which parcel: by structure and vertex, or by position in space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fcverse.core.arrays import Floats, Ints
from fcverse.core.errors import InputError
from fcverse.io.atlases.layout import AtlasLayout, AtlasPart, Labels, load_layout


@dataclass(frozen=True)
class ImagePoints:
    """The points of an image, numbered as its file stores them."""

    count: int
    shape: tuple[int, ...]
    affine: Floats
    voxels: tuple[Ints, Ints] | None = None
    """CIFTI only: the points that are voxels, and their i, j and k. NIfTI holds the whole grid, i changing fastest."""
    surfaces: Mapping[str, tuple[Ints, Ints, int]] | None = None
    """For each surface, by structure: its points, their vertices, and the number of vertices in the mesh."""


@dataclass(frozen=True)
class PlacedAtlas:
    """An atlas, or a part of a joined one, on an image."""

    members: Any
    """Sparse, parcels x points: 1 where the point belongs to the parcel."""
    in_view: Floats
    """The share of each parcel that lies in the image's field of view."""


def place(
    atlases: Sequence[Sequence[AtlasPart]], points: ImagePoints, image: Path
) -> tuple[list[PlacedAtlas], list[list[int]]]:
    """The distinct parts of some resolved atlases, and for each atlas its parts' places in that list.

    A point that several parts of one atlas claim goes to the first.
    """
    located: dict[str, tuple[Ints, Ints, Floats]] = {}
    places: dict[tuple[str, bytes], int] = {}
    placed: list[PlacedAtlas] = []
    recipes: list[list[int]] = [[] for _ in atlases]
    for atlas, recipe in zip(atlases, recipes, strict=True):
        taken = np.zeros(points.count, dtype=bool)
        for part in atlas:
            name, file = f"{image}: atlas {part.name}", part.compiled
            if file not in located:
                located[file] = _locate(Path(file), points, name)
            parcel, point, share = located[file]
            lost = taken[point]
            if 2 * np.count_nonzero(lost) > len(lost):
                raise InputError(f"{name} mostly covers what the atlases before it cover. `keep` only what it adds.")
            taken[point] = True
            recipe.append(places.setdefault((file, point[lost].tobytes()), len(placed)))
            if recipe[-1] == len(placed):
                entries = np.ones(np.count_nonzero(~lost), np.float32), (parcel[~lost], point[~lost])
                placed.append(PlacedAtlas(sparse.csc_array(entries, shape=(len(share), points.count)), share))
    return placed, recipes


def _locate(compiled: Path, points: ImagePoints, name: str) -> tuple[Ints, Ints, Floats]:
    """Pairs of parcel and point, and each parcel's share in view."""
    if not compiled.is_file():
        raise InputError(f"{compiled}: this job cannot see the atlas cache. Set FCVERSE_CACHE to a shared folder.")
    layout = load_layout(compiled)
    parcel, point, share = _labels(layout, points, name) if layout.spheres is None else _spheres(layout.spheres, points)
    if 2 * (reached := np.count_nonzero(np.bincount(parcel))) < len(share):
        raise InputError(
            f"{name} lies outside the image: only {reached} of its {len(share)} parcels reach it. Use an atlas in "
            "the image's space, or `keep` the parcels it holds. A volume atlas reaches only the subcortex of CIFTI."
        )
    return parcel, point, share


def resample(volume: Labels, affine: Floats, points: ImagePoints) -> Labels:
    """The value of the volume's nearest voxel at each voxel of the image's grid; 0 beyond the volume."""
    if volume.shape == points.shape and np.allclose(affine, points.affine, atol=1e-4):
        return volume
    from scipy.ndimage import affine_transform

    to_volume = np.linalg.inv(affine) @ points.affine
    return affine_transform(volume, to_volume, output_shape=points.shape, order=0, mode="grid-constant")


def _labels(layout: AtlasLayout, points: ImagePoints, name: str) -> tuple[Ints, Ints, Floats]:
    labels, share = np.zeros(points.count, np.int32), np.ones(layout.parcels)
    for structure, (span, vertices, mesh) in (points.surfaces or {}).items():
        if (own := layout.surfaces.get(structure)) is not None:
            if len(own) != mesh:
                raise InputError(
                    f"{name} is on a mesh of {len(own):,} vertices, but the image on one of {mesh:,}. "
                    "Resample one of them to the other's mesh."
                )
            labels[span] = own[vertices]
    if layout.volume is not None and points.shape:
        grid = resample(layout.volume, layout.affine, points)
        if points.voxels:
            labels[points.voxels[0]] = grid[tuple(points.voxels[1].T)]
        else:
            labels, share = grid.ravel(order="F"), _share_in_view(layout.volume, layout, points)
    point = np.flatnonzero(labels)
    return labels[point].astype(np.int64) - 1, point, share


def _share_in_view(volume: Labels, layout: AtlasLayout, points: ImagePoints) -> Floats:
    to_image = np.linalg.inv(points.affine) @ layout.affine

    def in_view(voxels: Any) -> Any:
        moved = voxels @ to_image[:3, :3].T + to_image[:3, 3]
        return ((moved >= -0.5) & (moved <= np.array(points.shape) - 0.5)).all(axis=1)

    used = volume > 0
    spans = [np.flatnonzero(used.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    if not used.any() or in_view(np.array(list(product(*(span[[0, -1]] for span in spans))))).all():
        return np.ones(layout.parcels)
    parcel = volume[used] - 1
    seen = np.bincount(parcel, in_view(np.argwhere(used)), layout.parcels)
    return seen / np.bincount(parcel, minlength=layout.parcels).clip(min=1)


def _spheres(spheres: Floats, points: ImagePoints) -> tuple[Ints, Ints, Floats]:
    """A sphere holds the voxels centred within it, and always the one nearest its own. Spheres may overlap."""
    to_voxel = np.linalg.inv(points.affine)
    found, share = [], []
    for *centre, radius in spheres:
        middle = to_voxel[:3] @ [*centre, 1]
        reach = np.ceil(radius * np.linalg.norm(to_voxel[:3, :3], axis=1)).astype(int) + 1
        steps = np.indices(2 * reach + 1).reshape(3, -1).T - reach
        voxels = middle.round().astype(int) + steps
        distance = np.linalg.norm(voxels @ points.affine[:3, :3].T + points.affine[:3, 3] - centre, axis=1)
        voxels = voxels[(distance <= radius) | ~steps.any(axis=1)]
        seen = ((voxels >= 0) & (voxels < points.shape)).all(axis=1)
        found.append(np.ravel_multi_index(tuple(voxels[seen].T), points.shape, order="F"))
        share.append(seen.mean())
    return np.repeat(np.arange(len(found)), list(map(len, found))), np.concatenate(found), np.array(share)
