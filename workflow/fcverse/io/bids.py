"""Reads the entities in BIDS file names, and the JSON sidecars that apply to a file."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fcverse.core.errors import InputError

Acquisition = tuple[tuple[str, str], ...]
ACQUISITION = ("sub", "ses", "task", "acq", "ce", "dir", "run")
"""The entities that tell one scan from another. The rest tell versions of the same scan apart."""
MAX_SIDECAR_BYTES = 32 * 2**20
_DATA_EXTENSION = r"(?i)(\.[dp]tseries|\.pconn|\.func)?\.(nii(\.gz)?|tsv|gii|mg[zh])$"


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
    def version(self) -> str:
        """The space, with what else sets versions of a scan apart, such as `MNI152NLin6Asym_res-2`."""
        details = [f"{entity}-{self[entity]}" for entity in ("cohort", "res", "den", "rec") if self[entity]]
        return "_".join([with_cohort_spelled_out(self["space"]) or "native", *details])


def with_cohort_spelled_out(space: str) -> str:
    """nibabies writes `MNIInfant+1`, and takes `MNIInfant:cohort-1`, for TemplateFlow's `MNIInfant_cohort-1`."""
    return space.replace("+", "_cohort-").replace(":", "_")


def parse_name(path: Path) -> BidsFile:
    stem, extension = re.fullmatch(r"(.*?)((?:\.[A-Za-z]\w*)*)", path.name, re.DOTALL).groups()  # type: ignore[union-attr]
    words = stem.split("_")
    entities = dict(word.split("-", 1) for word in words if "-" in word)
    return BidsFile(path, entities, words[-1], extension)


def sidecar_path(path: Path) -> Path:
    return path.with_name(re.sub(_DATA_EXTENSION, "", path.name) + ".json")


def read_sidecar(path: Path) -> dict[str, Any]:
    """The content of a JSON sidecar; nothing if there is no such file."""
    if not path.is_file():
        return {}
    if path.stat().st_size > MAX_SIDECAR_BYTES:
        raise InputError(f"{path}: is larger than the limit for a sidecar, {MAX_SIDECAR_BYTES // 2**20} MB.")
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a JSON object ({error}). Repair it or copy it again.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: a sidecar must be a JSON object of keys and values.")
    return content


def stated_tr(path: Path) -> tuple[object, Path] | None:
    """A scan's RepetitionTime, unchecked, and the nearest sidecar that gives it."""
    for sidecar in _sidecars(path):
        if (tr := read_sidecar(sidecar).get("RepetitionTime")) is not None:
            return tr, sidecar
    return None


def _sidecars(path: Path) -> Iterator[Path]:
    """The file's own; then those that it inherits in its data set; then those of the raw data set above `derivatives`.

    A sidecar is inherited from any folder up to the data set's own if the file has all the entities in its name.
    """
    yield sidecar_path(path)
    file = parse_name(path)
    root = next((folder.parent for folder in path.parents if folder.name == f"sub-{file['sub']}"), None)
    if root is None:
        return
    raw = [folder.parent for folder in (root, *root.parents)[:3] if folder.name == "derivatives"]
    for top in (root, *raw[:1]):
        for below in path.relative_to(root).parents:
            others = map(parse_name, sorted((top / below).glob("*bold.json")))
            inherited = [one for one in others if one.entities.items() <= file.entities.items()]
            yield from (one.path for one in sorted(inherited, key=lambda one: -len(one.entities)))
