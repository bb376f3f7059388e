"""Reads the entities in BIDS file names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

Acquisition = tuple[tuple[str, str], ...]
ACQUISITION = ("sub", "ses", "task", "acq", "ce", "dir", "run")
"""The entities that tell one scan from another. The rest tell versions of the same scan apart."""


@dataclass(frozen=True)
class BidsFile:
    path: Path
    entities: dict[str, str]
    suffix: str
    extension: str

    def __getitem__(self, entity: str) -> str:
        return self.entities.get(entity, "")

    @property
    def acquisition(self) -> Acquisition:
        return tuple((entity, self[entity]) for entity in ACQUISITION if self[entity])

    @property
    def source(self) -> tuple[Acquisition, str]:
        """What the files made from one raw image share."""
        return self.acquisition, self["rec"]

    @property
    def space(self) -> str:
        """The space, with what else sets versions apart, such as `MNI152NLin6Asym_res-2`."""
        details = [f"{entity}-{self[entity]}" for entity in ("cohort", "res", "den", "rec") if self[entity]]
        return "_".join([self["space"] or "native", *details])


def parse_name(path: Path) -> BidsFile:
    stem, extension = re.fullmatch(r"(.*?)((?:\.[A-Za-z]\w*)*)", path.name, re.DOTALL).groups()  # type: ignore[union-attr]
    words = stem.split("_")
    entities = dict(word.split("-", 1) for word in words if "-" in word)
    return BidsFile(path, entities, words[-1], extension)


def functional_files(root: Path) -> list[BidsFile]:
    """Every file in the `func` folders of a data set, or one folder further down, where HALFpipe puts them."""
    folders = [*root.glob("sub-*/func"), *root.glob("sub-*/ses-*/func")]
    paths = (path for folder in folders for pattern in ("sub-*", "task-*/sub-*") for path in folder.glob(pattern))
    return [file for file in map(parse_name, sorted(paths)) if file["sub"]]


def by_source(files: Iterable[BidsFile]) -> dict[tuple[Acquisition, str], Path]:
    """One file for each raw image; of several, the one with the fewest entities."""
    return {file.source: file.path for file in sorted(files, key=lambda file: -len(file.entities))}
