"""Finds the data sets below a folder, and the functional files of each."""

import os
from collections.abc import Iterable
from pathlib import Path

from fcverse.io.bids import Acquisition, BidsFile, parse_name

Source = tuple[Acquisition, str]
SEARCH_DEPTH = 2


def data_sets(folder: Path, depth: int = SEARCH_DEPTH) -> list[Path]:
    """This folder and those a little below it that hold subjects' folders."""
    if not os.access(folder, os.R_OK | os.X_OK):
        return []
    inside = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    subjects = {path for path in inside if path.name.startswith("sub-") or os.path.lexists(path / "MNINonLinear")}
    below = [path for path in inside if depth and path not in subjects and path.name != "sourcedata"]
    return [folder] * bool(subjects) + [root for path in below for root in data_sets(path, depth - 1)]


def functional_files(root: Path) -> list[BidsFile]:
    """Every file in the `func` folders of a data set, or one folder further down, where HALFpipe puts them."""
    folders = [*root.glob("sub-*/func"), *root.glob("sub-*/ses-*/func")]
    paths = (path for folder in folders for pattern in ("sub-*", "task-*/sub-*") for path in folder.glob(pattern))
    return [file for file in map(parse_name, sorted(paths)) if file["sub"]]


def by_source(files: Iterable[BidsFile]) -> dict[Source, Path]:
    """One file for each raw image; of several, the one with the fewest entities."""
    return {file.source: file.path for file in sorted(files, key=lambda file: -len(file.entities))}


def confound_tables(files: Iterable[BidsFile]) -> dict[Source, Path]:
    """fMRIPrep's, under any of their three names."""
    return by_source(file for file in files if file.extension == ".tsv" and "confounds" in (file["desc"], file.suffix))


def header(path: Path) -> list[str]:
    """The column names of a table that a tool wrote, without reading its rows; none if the file is a dangling link."""
    if not path.is_file():
        return []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(2**20).replace("#", "").split()


def longest_header(paths: Iterable[Path]) -> list[str]:
    """The parcels of some series, as a tool may leave out those that it finds empty."""
    return max(map(header, paths), key=len, default=[])
