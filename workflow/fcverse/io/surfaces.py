"""Reads a scan that comes as a file for each hemisphere: GIFTI, as fMRIPrep writes it, or FreeSurfer's .mgz."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import nibabel
import numpy as np

from fcverse.core.errors import InputError
from fcverse.io.image_names import LEFT, RIGHT, named_hemisphere

STRUCTURES = {"CortexLeft": LEFT, "CortexRight": RIGHT}
_NO_SERIES = ("NIFTI_INTENT_LABEL", "NIFTI_INTENT_POINTSET", "NIFTI_INTENT_TRIANGLE")


@dataclass(frozen=True)
class SurfaceHeader:
    """What one hemisphere's file says of itself."""

    side: str
    vertices: int
    frames: int


def load_volume(path: Path) -> Any:
    """A NIfTI or FreeSurfer image, without its values."""
    try:
        return nibabel.load(path)
    except (KeyError, TypeError):  # FreeSurfer's format has no mark, so nibabel reads any bytes as its header
        raise ValueError("its header is damaged") from None


def surface_header(path: Path) -> SurfaceHeader:
    stated = ""
    if path.suffix.casefold() == ".gii":
        stated, vertices, frames = _gifti_header(path)
    else:
        shape = load_volume(path).shape
        # FreeSurfer folds a long list of vertices into several columns.
        vertices, frames = prod(map(int, shape[:3])), prod(map(int, shape[3:]))
    named = named_hemisphere(path)
    if not (stated or named):
        raise InputError(f"{path}: neither its metadata nor its name gives a hemisphere. Put .L. or .R. in the name.")
    if stated and named and stated != named:
        raise InputError(f"{path}: its name gives one hemisphere and its metadata the other. Correct one of them.")
    if frames < 2:
        raise InputError(f"{path}: holds a single map, but a scan needs a value for each vertex in each frame.")
    return SurfaceHeader(stated or named, vertices, frames)


def surface_values(path: Path, header: SurfaceHeader) -> Any:
    """Vertices x frames."""
    if path.suffix.casefold() != ".gii":
        return np.asarray(load_volume(path).dataobj).reshape(header.vertices, -1, order="F")
    values = np.column_stack([array.data for array in nibabel.GiftiImage.from_filename(path).darrays])
    if values.shape != (header.vertices, header.frames):
        raise ValueError(f"it has {values.shape[1]} frames where its header says {header.frames}")
    return values


def _gifti_header(path: Path) -> tuple[str, int, int]:
    """The hemisphere, vertices and frames, from the XML before the first values. nibabel would decode them all."""
    side, arrays = "", 0
    shape: list[int] = []
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 256, 0))
        if b"</GIFTI>" not in file.read():
            raise ValueError("it does not end as a GIFTI file does")
        file.seek(0)
        for event, element in ElementTree.iterparse(file, ("start", "end")):
            if event == "end":
                if element.tag == "MD" and element.findtext("Name", "").strip() == "AnatomicalStructurePrimary":
                    side = STRUCTURES.get(element.findtext("Value", "").strip(), "")
            elif element.tag == "GIFTI":
                arrays = int(element.get("NumberOfDataArrays", 0))
            elif element.tag == "DataArray":
                if element.get("Intent") in _NO_SERIES:
                    raise InputError(f"{path}: holds labels or a mesh, not a scan. Give a .func.gii file.")
                shape = [int(element.get(f"Dim{axis}", 1)) for axis in (0, 1)]
            elif element.tag == "Data":
                break
    if not shape:
        raise ValueError("it holds no values")
    return side, shape[0], arrays * shape[1]
