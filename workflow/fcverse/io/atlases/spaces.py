"""Says which template a scan or an atlas lies in, and whether an atlas may be laid on a scan.

Nothing is ever warped. The adult MNI templates differ by a few millimetres, which moves parcel borders but leaves the
parcels in place, so such a mismatch is allowed and stated. A child's template or a person's own head differs by
centimetres, so that an adult atlas would name the wrong tissue.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fcverse.core.errors import InputError
from fcverse.io.bids import parse_name, with_cohort_spelled_out
from fcverse.io.image_names import image_kind

FSL_MNI, FMRIPREP_MNI = "MNI152NLin6Asym", "MNI152NLin2009cAsym"
SOME_MNI = "MNI"
"""An adult MNI template, with nothing to tell which."""
FSAVERAGE = "fsaverage"
"""FreeSurfer's surface template. Its meshes, such as fsaverage5, are told apart by their number of vertices."""
NATIVE = "native"
_NATIVE_NAMES = {NATIVE, "t1w", "t2w", "anat", "func", "bold", "boldref", "sbref", "run", "session", "subject"}
_NATIVE_NAMES |= {"individual", "scanner", "orig", "fsnative", "acpc"}
_WITH_FSL_VOXELS = {"fslr", "msmall", "msmsulc", FSL_MNI.casefold()}
"""The standard grayordinates, whose voxels are on FSL's template."""
_ADULT = re.compile(r"(?i)mni|mni152.*|mni305|mnicolin27|icbm.*|ixi549space")
_ADULT_GRIDS = {(91, 109, 91), (182, 218, 182), (181, 217, 181), (61, 73, 61), (79, 95, 79), (79, 95, 68)}
_ADULT_GRIDS |= {(193, 229, 193), (97, 115, 97), (65, 77, 65), (197, 233, 189), (99, 117, 95)}


@dataclass(frozen=True)
class Image:
    """A scan, as far as its space goes."""

    path: Path
    subject: str
    stated: str = ""
    """The scan table's `space`, which wins over the file's name."""

    @property
    def space(self) -> str:
        """Its template, `native`, or "" if nothing says."""
        if self.stated:
            return template(self.stated)
        file = parse_name(self.path)
        if file["space"]:
            return template(file.version)
        if "MNINonLinear" in self.path.parts:
            return FSL_MNI
        unwarped = file["sub"] and "preproc" in (file["desc"], file.suffix)  # fMRIPrep names every other space
        return NATIVE if unwarped or self.path.parts[-4:-2] == ("T1w", "Results") else ""


def template(space: str) -> str:
    """A space without its resolution, under one name for all that are the same. A child's keeps its age cohort."""
    name, *details = with_cohort_spelled_out(space).split("_")
    if name.casefold() in _NATIVE_NAMES:
        return NATIVE
    if name.casefold() in _WITH_FSL_VOXELS:
        return FSL_MNI
    if re.fullmatch(r"fsaverage\d?", name.casefold()):
        return FSAVERAGE
    if name.casefold() in {"mni", "mni152"}:
        return SOME_MNI
    return "_".join([name, *(one for one in details if not one.startswith(("res-", "den-", "rec-")))])


def is_adult(space: str) -> bool:
    return _ADULT.fullmatch(space) is not None


def atlas_space(path: Path, shape: tuple[int, ...] = ()) -> str:
    """By the file's name or, failing that, by the grid of a label volume; "" if neither says."""
    file = parse_name(path)
    if name := file["space"] or file["tpl"]:
        return template(f"{name}_cohort-{file['cohort']}" if file["cohort"] else name)
    if "FSLMNI152" in path.name:
        return FSL_MNI
    return SOME_MNI if shape in _ADULT_GRIDS or re.search(r"(?<![A-Za-z])MNI(152)?(?![A-Za-z])", path.name) else ""


def match_spaces(atlas: str, own: str, images: Sequence[Image], named: bool = True) -> list[str]:
    """Refuse an atlas in the space `own` for scans that it cannot fit. Returns a sentence for each lesser doubt.

    The sentences are stored with results, so they give a published atlas's name but never a file's, which may change.
    """
    called = f"atlas {atlas}" if named else "atlas"
    by_space: dict[str, list[Image]] = {}
    for image in images:
        by_space.setdefault(image.space, []).append(image)
    notes = []
    for space, group in by_space.items():
        example = f"{len(group)} scan(s), such as {group[0].path.name},"
        if not space and is_adult(own) and (tilted := next(filter(_is_tilted, group), None)):
            raise InputError(
                f"{tilted.path} has a tilted grid, as an image in the scanner's space has and one in a template has "
                f"not, so the atlas {atlas} would mark the wrong tissue. Use scans in a standard space or, if these "
                "are, name it in a `space` column of the scan table."
            )
        if space == NATIVE and (own not in {"", NATIVE} or len({image.subject for image in group}) > 1):
            raise InputError(
                f"{example} are in each person's own space, where one atlas ({atlas}) does not mark the same tissue "
                "in all. Use scans in a standard space, or parcellate them yourself and give the series. If they are "
                "in a standard space, name it in a `space` column of the scan table."
            )
        if space.casefold() == own.casefold() and own != "":
            continue
        if own and space and not (is_adult(own) and is_adult(space)):
            raise InputError(
                f"{example} are in {space}, but the atlas {atlas} is in {_words(own)}, and would mark the wrong "
                f"tissue. Give an atlas made for {space}. If this one is, give it by `path` with `space: {space}`."
            )
        if own and not space:
            notes.append(
                f"The scans do not state their space, and were taken to be in that of the {called}, {_words(own)}."
            )
        elif space and not own:
            notes.append(f"The {called} does not state its space, and was taken to be in the scans', {space}.")
        elif own:
            notes.append(
                f"The {called} is in {_words(own)} and the scans are in {_words(space)}; it was applied by "
                "coordinates, with no warp between the templates, so parcel borders may be off by a few millimetres."
            )
    return notes


def _is_tilted(image: Image) -> bool:
    """A file that does not open is not judged here; the check of the scans reports it."""
    from fcverse.io.headers import read_header  # nibabel is slow to import

    try:
        return image_kind(image.path) == "nifti" and read_header(image.path).tilted
    except InputError:
        return False


def _words(space: str) -> str:
    return {SOME_MNI: "an unnamed adult MNI template", NATIVE: "one person's own space"}.get(space, space)
