"""Reads a table of per-frame traces: fMRIPrep's confounds of any age, XCP-D's motion file, or a user's own."""

import json
import re
from pathlib import Path

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError
from fcverse.io.rows import MAX_BYTES, is_number
from fcverse.io.tables import Table, read_table
from fcverse.methods.signals.confounds import EXPANSIONS
from fcverse.methods.signals.recording import CHANGES, FD, NON_STEADY, PARAMETERS

MAX_COMPONENTS = 20
OLD_NAMES = {
    "whitematter": "white_matter",
    "globalsignal": "global_signal",
    "stddvars": "std_dvars",
    "non-stddvars": "dvars",
    "framewisedisplacement": FD,
    "rotx": "rot_x",
    "roty": "rot_y",
    "rotz": "rot_z",
}
_ESSENTIAL = {*PARAMETERS, *CHANGES, "global_signal", "white_matter", "csf"}
_MASK_BY_PREFIX = {"w_comp_cor_": "wm", "c_comp_cor_": "csf", "acompcor": "combined"}


def read_confounds(path: Path) -> dict[str, Floats]:
    """The numeric columns under today's fMRIPrep names, less the expansions that follow from other columns."""
    table = read_table(path, aliases=OLD_NAMES | {name: name for name in _ESSENTIAL})
    if all(map(is_number, table.columns)):
        raise InputError(f"{path}: has no header. Name its columns, or give six motion parameters as `motion_path`.")
    present = set(table.columns)
    old_translations = {axis: f"trans_{axis}" for axis in "xyz" if "rot_x" in present and "trans_x" not in present}
    columns = {}
    for column in table.columns:
        name = old_translations.get(column, column)
        if any(column.endswith(suffix) and column.removesuffix(suffix) in present for suffix in EXPANSIONS[1:]):
            continue
        if name in _ESSENTIAL or table.is_numeric(column):
            trace = table.numbers(column)
            if not np.isnan(trace).all():
                columns[name] = _without_gaps(table, column, name, trace)
    if not columns:
        raise InputError(f"{path}: no column holds numbers.")

    if flags := [trace for name, trace in columns.items() if re.match(r"non_?steady_?state_?outlier", name)]:
        columns[NON_STEADY] = np.max(flags, axis=0)
    if "dvars" in columns and "std_dvars" in columns:  # fMRIPrep scales the median signal to 1000 for these two
        columns.setdefault("dvars_percent", columns["dvars"] / 10)
    return columns | _compcor_by_mask(path, columns)


def _without_gaps(table: Table, column: str, name: str, trace: Floats) -> Floats:
    """A change has no value at the first frame. A later gap is refused here, or when a strategy names the column."""
    if np.isnan(trace[0]) and (name in CHANGES or name not in _ESSENTIAL):
        trace[0] = 0.0 if name in CHANGES else trace[1]
    if name in _ESSENTIAL and (gaps := np.flatnonzero(np.isnan(trace))).size:
        raise InputError(
            f"{table.path}, line {table.lines[gaps[0]]}, column {column!r}: the value is missing. "
            "Fill it in, or remove the column."
        )
    return trace


def _compcor_by_mask(path: Path, columns: dict[str, Floats]) -> dict[str, Floats]:
    """The leading aCompCor components of each mask. Only the sidecar tells the mask of an `a_comp_cor` column."""
    numbered = {name: match for name in columns if (match := re.fullmatch(r"([awc]_comp_cor_|acompcor)(\d+)", name))}
    masks = _sidecar_masks(path.with_suffix(".json")) if numbered else {}
    by_mask: dict[str, list[str]] = {}
    for name in sorted(numbered, key=lambda name: int(numbered[name][2])):
        if mask := masks.get(name) or _MASK_BY_PREFIX.get(numbered[name][1]):
            by_mask.setdefault(mask, []).append(name)
    return {
        f"compcor_{mask}_{rank:02}": columns[name]
        for mask, names in by_mask.items()
        for rank, name in enumerate(names[:MAX_COMPONENTS])
    }


def _sidecar_masks(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is larger than the limit of {MAX_BYTES // 2**20} MB.")
    try:
        entries = json.loads(path.read_bytes()).items()
    except (ValueError, RecursionError, AttributeError, OSError) as error:
        raise InputError(f"{path}: not a JSON object ({error}). Restore the file that fMRIPrep wrote.") from None
    return {
        name.casefold(): str(entry["Mask"]).casefold()
        for name, entry in entries
        if isinstance(entry, dict) and "Mask" in entry
    }
