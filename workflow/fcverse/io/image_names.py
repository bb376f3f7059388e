"""What the name of an image says: its kind, its hemisphere, and which file holds the other hemisphere."""

import re
from pathlib import Path
from typing import Literal

ImageKind = Literal["nifti", "cifti", "surface"]
"""`nifti` stands for any 4D volume, and `surface` for a file of one hemisphere's vertices."""
LEFT, RIGHT = "CIFTI_STRUCTURE_CORTEX_LEFT", "CIFTI_STRUCTURE_CORTEX_RIGHT"
_HEMISPHERE = re.compile(r"(?:^|(?<=_hemi-)|(?<=^hemi-)|(?<=[._]))(?:L|R|lh|rh)(?=[._])|(?<=-)[lr]h(?=\.)")
_AFTER_A_DASH = re.compile(r"(?<=-)(?:L|R|lh|rh)(?=[._])")
_OPPOSITE = {"L": "R", "R": "L", "lh": "rh", "rh": "lh"}


def image_kind(path: Path) -> ImageKind | None:
    """None for a file that is no image, such as parcel series or a matrix."""
    name = path.name.casefold()
    if name.endswith(".dtseries.nii"):
        return "cifti"
    if name.endswith(".gii"):
        return "surface"
    if name.endswith((".mgz", ".mgh")):
        return "surface" if _HEMISPHERE.search(path.name) else "nifti"
    if name.endswith((".nii", ".nii.gz")) and not name.endswith((".ptseries.nii", ".pconn.nii")):
        return "nifti"
    return None


def named_hemisphere(path: Path) -> str:
    """LEFT or RIGHT, from `hemi-L`, `.L.` or `lh.` in the name; "" if it has no such word."""
    word = _hemisphere_word(path)
    if word is None:
        return ""
    return LEFT if word[0] in ("L", "lh") else RIGHT


def other_hemisphere(path: Path) -> Path | None:
    """The file beside this one whose name differs only in the hemisphere, if there is one."""
    word = _hemisphere_word(path)
    if word is None:
        return None
    other = path.with_name(path.name[: word.start()] + _OPPOSITE[word[0]] + path.name[word.end() :])
    return other if other.is_file() else None


def _hemisphere_word(path: Path) -> re.Match[str] | None:
    """A word after any dash counts last, since `sub-L` or `acq-R` may stand before `hemi-`."""
    return _HEMISPHERE.search(path.name) or _AFTER_A_DASH.search(path.name)
