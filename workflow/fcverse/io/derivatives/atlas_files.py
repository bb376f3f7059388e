"""Finds the atlases and parcel tables that lie with the scans, and the label table of an atlas."""

import re
from collections.abc import Sequence
from pathlib import Path

from fcverse.io.atlases.options import AtlasSource
from fcverse.io.bids import parse_name
from fcverse.io.derivatives.found import ScanSearch
from fcverse.io.image_names import other_hemisphere

MAX_CANDIDATES = 40
"""No more are opened, since a flat folder may hold a file with `roi` in its name for every scan."""
_ENDINGS = {
    "surface": (".dlabel.nii", ".gii", ".annot"),
    "volume": (".nii", ".nii.gz", ".mgz"),
    "table": (".tsv", ".csv", ".txt", ".xml", ".xlsx"),
}
_ATLAS_FOLDERS = ("atlas", "atlases", "parcellation", "parcellations", "sourcedata/atlases")
_ABOUT_PARCELS = re.compile(r"(?i)dseg|dlabel|atlas|parcel|label|region|node|lut|roi")


def form_of(path: Path) -> str:
    """`surface`, `volume` or `table`; "" for any other file."""
    return next((form for form, endings in _ENDINGS.items() if path.name.casefold().endswith(endings)), "")


def with_labels(path: Path) -> AtlasSource:
    """The table has the atlas's name or, as in BIDS, that name less entities such as the template and resolution."""
    file, labels = parse_name(path), None
    if form_of(path) != "table":
        stem = path.name.removesuffix(file.extension)
        tables = [path.with_name(stem + tail + ending) for tail in ("", "_labels") for ending in _ENDINGS["table"]]
        others = map(parse_name, sorted([*path.parent.glob("*dseg.tsv"), *path.parent.parent.glob("*dseg.tsv")]))
        tables += [one.path for one in others if one["atlas"] and one.entities.items() <= file.entities.items()]
        labels = next((str(table) for table in tables if table.is_file()), None)
    other = other_hemisphere(path) if path.suffix.casefold() in (".gii", ".annot") else None
    return AtlasSource(path=[str(one) for one in (path, other) if one], labels=labels)


def nearby_atlases(folders: Sequence[Path], search: ScanSearch) -> list[Path]:
    """Files named like an atlas or a parcel table in the folders searched, and all in any folder of atlases there.

    Above `derivatives` lies the study's own folder, where HALFpipe's users keep their atlases. A file of one
    hemisphere is not a whole atlas, and is left out.
    """
    root = search.scans[0].root
    above = root.parents[:2] if root.parent.name == "derivatives" else ()
    taken = {path for scan in search.scans for path in (scan.path, *scan.columns.values())}
    paths: list[Path] = []
    for folder in dict.fromkeys([root, *folders, *above]):
        paths += sorted(path for place in _ATLAS_FOLDERS for path in (folder / place).rglob("[!.]*"))
        paths += sorted(path for path in folder.glob("[!.]*") if _ABOUT_PARCELS.search(path.name))
    usable = (path for path in dict.fromkeys(paths) if form_of(path) and path.suffix not in (".gii", ".annot"))
    found = [path for path in usable if path not in taken and not path.name.startswith("sub-") and path.is_file()]
    return found[:MAX_CANDIDATES]
