"""Reads the file that describes an atlas's parcels, and joins it to the labels by name or index, never by position."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from fcverse.core.errors import InputError
from fcverse.io.parcel_tables import read_parcel_table
from fcverse.io.rows import read_rows

MOST_ENTRIES = 100_000
_BEFORE_2019 = r"[LR]H_DefaultA?_PCC_\d|17Networks_[LR]H_Limbic_"
"""These became `pCunPCC`, and `LimbicA` or `LimbicB`. Every size of the Schaefer atlas had one of them."""
_BACKGROUND = re.compile(
    r"((l|r|lh|rh|ctxlh|ctxrh))?(|background.*|bg|unknown|unlabell?ed|unclassified|unassigned|undefined|none|null|na"
    r"|empty|clearlabel|nolabel|outside|air|(freesurferdefined)?medialwall|corpuscallosum|(label|parcel|roi)?0)"
)


def is_background(name: str) -> bool:
    """Whether a label table's name stands for no parcel, as `Unknown`, `Medial_Wall` and `???` do."""
    return _BACKGROUND.fullmatch(re.sub(r"[\W_]+", "", name.casefold())) is not None


def outdated_names(names: Iterable[object]) -> list[str]:
    """A note if these are the Schaefer atlas's names from before its authors corrected them in September 2019."""
    if not any(re.search(_BEFORE_2019, str(name)) for name in names):
        return []
    return [
        "its parcels have the Schaefer atlas's names from before its authors corrected them in 2019, as in "
        "TemplateFlow and HALFpipe. Many differ from today's, and with 17 networks the two limbic networks are "
        "merged. For images, a named atlas such as `schaefer400` has the corrected names."
    ]


def read_label_file(path: Path) -> pd.DataFrame:
    """As `read_parcel_table` gives it, from a table, FSL's or AAL's XML, a Workbench list or a FreeSurfer .annot."""
    if (suffix := path.suffix.casefold()) == ".annot":
        names = read_annot(path)[1]
    else:
        names = _xml_names(path) if suffix == ".xml" else _workbench_names(path)
    table = pd.DataFrame(
        {"index": [str(index) for index, _ in names], "name": [name for _, name in names]}, dtype=object
    )
    return table if names else read_parcel_table(path)


def read_labels(path: Path) -> pd.DataFrame:
    """A label file that has one row for each label, less a row 0 that stands for the background."""
    table = read_label_file(path)
    if "index" not in table:
        return table
    if (repeated := table["index"][table["index"].duplicated() & (table["index"] != "0")]).size:
        raise InputError(f"{path}: index {repeated.iloc[0]} has more than one row. Give each parcel one.")
    if "name" in table:
        table = table[(table["index"] != "0") | ~table["name"].map(is_background)]
    return table.reset_index(drop=True)


def read_annot(path: Path) -> tuple[list[int], list[tuple[int, str]]]:
    """Each vertex's label, 0 for none, and the parcels' labels and names.

    FreeSurfer counts from 0, and gives the medial wall an entry like any other, so only names tell what is a parcel.
    """
    import numpy as np
    from nibabel.freesurfer import read_annot as read

    try:
        # nibabel would allocate whatever a damaged file states. The table's size follows the vertices and a flag.
        words = np.fromfile(path, ">i4")
        if not 0 <= words[0] < len(words) // 2 or words[2 * words[0] + 2 :][:2].max() > MOST_ENTRIES:
            raise ValueError("it states more vertices or parcels than it can hold")
        with np.errstate(over="ignore"):
            entries, _, stored = read(path)
    except Exception as error:  # nibabel raises Exception itself for a file with no colour table
        raise InputError(f"{path}: not a readable FreeSurfer annotation ({error!s:.200}). Copy it again.") from None
    names = [name.decode(errors="replace") for name in stored]
    first = int(bool(names) and not is_background(names[0]))
    if not (parcels := {entry + first: name for entry, name in enumerate(names) if not is_background(name)}):
        raise InputError(f"{path}: this annotation names no parcel.")
    return [label if label in parcels else 0 for label in (entries + first).tolist()], list(parcels.items())


def join_labels(present: Sequence[int], names: Mapping[int, str], table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The table's rows under their labels. `present` are those in use, and `names` what the atlas file calls them."""
    own = {names[index]: index for index in present if index in names}
    if len(own) == len(present):
        own = {name: index for index, name in names.items()} | own
        if "label_7network" in table and "name" in table:  # XCP-D's 4S tables leave it empty for the subcortex
            table = table.assign(
                label_7network=table["label_7network"].mask(table["label_7network"] == "", table["name"])
            )
        for column in table:
            rows = table[table[column].isin(list(own))]
            if (labels := pd.Index(rows[column].map(own))).is_unique and set(labels) >= set(present):
                rows = rows.set_axis(labels.rename(None))
                return rows if column == "cifti_label" else rows.assign(name=labels.map(names))
        if "name" in table:
            lacking = next((name for name in own if name not in set(table["name"])), None)
            raise InputError(
                f"{path}: {f'has no row named {lacking!r}' if lacking else 'repeats names'}, so it may be for another "
                "atlas or order. Use the names in the atlas file, or remove the name column to join by index."
            )
    if "index" not in table:
        raise InputError(f"{path}: has no `index` column of whole numbers. Add one with each parcel's label value.")
    indices = pd.Index(table["index"].astype(int).tolist())
    rows = table.set_axis(indices + _counts_from_zero(set(indices), set(present), "name" in table, path))
    if missing := [index for index in present if index not in rows.index]:
        listed = ", ".join(map(str, missing[:10]))
        raise InputError(f"{path}: has no row for {len(missing)} of the atlas's labels ({listed}). Is it this atlas's?")
    return rows[rows.index > 0]


def _counts_from_zero(indices: set[int], present: set[int], named: bool, path: Path) -> bool:
    """Whether row 0 describes label 1. In an image 0 is the background, so a parcel there means a shifted table."""
    if 0 not in indices or not present <= {index + 1 for index in indices}:
        return False
    if named and present <= indices:
        raise InputError(
            f"{path}: row 0 has a parcel's name, so the table may count from 0 where the atlas counts from 1; it fits "
            "either way. If it does, add 1 to each index. If row 0 is the background, name it so or delete it."
        )
    return not present <= indices


def _workbench_names(path: Path) -> list[tuple[int, str]]:
    """A name on one line, and its key and four colour values on the next. Nothing if the file is not like that."""
    lines = [" ".join(filter(None, row.cells)) for row in read_rows(path)[0] if any(row.cells)]
    keys = [re.fullmatch(r"([0-9]{1,9})( [0-9.]+){4}", line) for line in lines]
    if len(lines) % 2 or any(keys[::2]) or not all(keys[1::2]):
        return []
    return [(int(key[1]), name) for name, key in zip(lines[::2], keys[1::2], strict=True) if key]


def _xml_names(path: Path) -> list[tuple[int, str]]:
    """FSL numbers a probabilistic atlas's maps from 0, and its label volumes from 1. Its x, y and z are voxels."""
    try:
        root = ElementTree.parse(path).getroot()
        first = int(root.findtext("header/type", "").strip().casefold().startswith("probab"))
        names = [
            (int(label.get("index") or label.findtext("index", "")) + first, label.findtext("name") or label.text or "")
            for label in root.iter("label")
        ]
    except (OSError, ValueError, LookupError, ElementTree.ParseError):
        names = []
    if not names:
        raise InputError(f"{path}: expected XML whose <label> elements each have an index and a name, as FSL's do.")
    return [(index, name.strip()) for index, name in names]
