"""Where an atlas's parcels lie, in a form that a job loads in milliseconds whatever file it came from."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Floats
from fcverse.core.atomic import replacing

Labels = NDArray[np.int32]


@dataclass(frozen=True)
class Layout:
    """A label for each vertex and voxel, with 0 for none; or else spheres."""

    surfaces: dict[str, Labels] = field(default_factory=dict)
    """By CIFTI structure name, over all vertices of the mesh."""
    volume: Labels | None = None
    affine: Floats = field(default_factory=lambda: np.eye(4))
    spheres: Floats | None = None
    """Parcels x 4: the centre and the radius, in mm."""
    parcels: int = 0
    """How many there are, once they are numbered from 1. Some may have no point."""

    def labels(self) -> list[Labels]:
        return [*self.surfaces.values(), *([] if self.volume is None else [self.volume])]

    def renumbered(self, indices: list[int]) -> "Layout":
        """The parcels with these labels, which must ascend, as 1, 2, 3 and so on, and no others."""
        wanted = np.array(indices)

        def renumber(labels: Labels) -> Labels:
            new, inside = np.zeros(labels.shape, np.int32), labels != 0
            place = np.searchsorted(wanted, labels[inside]).clip(max=len(wanted) - 1)
            new[inside] = np.where(wanted[place] == labels[inside], place + 1, 0)
            return new

        surfaces = {structure: renumber(labels) for structure, labels in self.surfaces.items()}
        return Layout(surfaces, None if self.volume is None else renumber(self.volume), self.affine, None, len(wanted))

    def save(self, path: Path) -> None:
        parts = {**self.surfaces, "volume": self.volume, "affine": self.affine, "spheres": self.spheres}
        arrays = {key: part for key, part in parts.items() if part is not None}
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, parcels=self.parcels, **arrays)


def load_layout(path: Path) -> Layout:
    with np.load(path) as saved:
        surfaces = {key: saved[key] for key in saved if key.startswith("CIFTI_")}
        return Layout(surfaces, saved.get("volume"), saved["affine"], saved.get("spheres"), int(saved["parcels"]))
