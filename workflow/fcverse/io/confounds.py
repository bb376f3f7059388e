"""Reads a table of per-frame traces: the confounds of fMRIPrep, C-PAC or DCAN, XCP-D's motion file, or a user's own."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError
from fcverse.io.bids import parse_name, read_sidecar
from fcverse.io.motion_units import (
    LOPSIDED,
    MOTION_FORMATS,
    fitting_better,
    impossible,
    in_radians,
    is_still,
    lopsided,
    misfit,
    unit_behind_fd,
)
from fcverse.io.rows import is_number, is_workbook, read_lines
from fcverse.io.tables import read_table
from fcverse.methods.signals.confounds import EXPANSIONS
from fcverse.methods.signals.recording import (
    CHANGES,
    FD,
    NON_STEADY,
    PARAMETERS,
    ROTATIONS,
    Recording,
)

MAX_COMPONENTS = 20
MISSING_CODES = (-99999, -9999, -999, -99, 99, 999, 9999, 99999)
OTHER_NAMES = {
    "white_matter": ("whitematter", "whitemattermean0"),
    "csf": ("cerebrospinalfluidmean0",),
    "global_signal": ("globalsignal", "globalsignalmean0"),
    "std_dvars": ("stddvars",),
    "dvars": ("non-stddvars",),
    FD: ("framewisedisplacement",),
    "trans_x": ("trans_x_mm", "transx"),
    "trans_y": ("trans_y_mm", "transy"),
    "trans_z": ("trans_z_mm", "transz"),
    "rot_x": ("rot_x_degrees", "rotx"),
    "rot_y": ("rot_y_degrees", "roty"),
    "rot_z": ("rot_z_degrees", "rotz"),
}
"""What old fMRIPrep, C-PAC and DCAN call the columns that have these names in fMRIPrep today."""
MOTION_COLUMNS = frozenset({*PARAMETERS, FD, "rmsd"})
_ESSENTIAL = {*PARAMETERS, *CHANGES, "global_signal", "white_matter", "csf"}
_TODAY = {other: name for name, others in OTHER_NAMES.items() for other in others}
_AFNI = dict(zip(("dl", "dp", "ds", "pitch", "yaw", "roll"), PARAMETERS, strict=True))
_MASK_BY_PREFIX = {"w_comp_cor_": "wm", "c_comp_cor_": "csf", "acompcor": "combined"}
_Numbers = tuple[list[str], Sequence[int], dict[str, Floats]]
"""A table's header, the line of each of its rows, and its columns of numbers."""
_IN_DEGREES = "rotations in the confounds table were read as degrees"
_FORMAT_OF = {"radians": "spm", "degrees": "hcp"}
_PREFILTERED = "XCP-D filtered the motion before saving it, so mean_fd is filtered FD, and it is not filtered again"


def trace_names(columns: list[str]) -> list[str]:
    """A header in today's fMRIPrep names, where it has others for the same traces."""
    names = [re.sub(r"_hash-[\w+]+$", "", column.casefold()) for column in columns]  # XCP-D's multiverse layout
    spaced = {name: name.replace(" ", "_") for name in names}
    today = _TODAY | {name: name for name in _ESSENTIAL} | (_AFNI if _AFNI.keys() <= spaced.keys() else {})
    if "rot_x" in {today.get(name) for name in spaced.values()}:
        today |= {axis: f"trans_{axis}" for axis in "xyz"}
    meant = [today.get(spaced[name], name) for name in names]
    return [name if new in spaced else new for name, new in zip(names, meant, strict=True)]


def without_codes(trace: Floats) -> Floats:
    """NaN for a code such as -999, unless it lies near the other values, as 999 may in a signal around 1000."""
    if not np.fmax.reduce(np.abs(trace)) >= 99 or not (coded := np.isin(trace, MISSING_CODES)).any():
        return trace
    if (others := trace[~coded & ~np.isnan(trace)]).size:
        coded &= np.abs(trace - np.clip(trace, others.min(), others.max())) > np.ptp(others)
    return np.where(coded, np.nan, trace)


def read_confounds(path: Path, motion_format: str | None = None, motion_only: bool = False) -> Recording:
    """The numeric columns under today's fMRIPrep names, less the expansions that follow from other columns.

    `motion_format` states the unit of the rotations.
    """
    header, lines, numbers = _read_tool_output(path, motion_only) or _read_any_table(path, motion_only)
    written = dict(zip(trace_names(header), header, strict=True))
    columns = {}
    for name, trace in numbers.items():
        if not np.isnan(trace).all():
            columns[name] = _without_gaps(name, without_codes(trace), path, lines, written[name])
    if not columns and motion_only:
        return read_confounds(path, motion_format)
    if not columns:
        raise InputError(f"{path}: no column holds numbers.")

    if flags := [trace for name, trace in columns.items() if re.match(r"non_?steady_?state_?outlier", name)]:
        columns[NON_STEADY] = np.max(flags, axis=0)
    if "dvars" in columns and "std_dvars" in columns:  # fMRIPrep scales the median signal to 1000 for these two
        columns.setdefault("dvars_percent", columns["dvars"] / 10)
    recording = Recording(columns if motion_only else columns | _compcor_by_mask(path, columns))
    if is_prefiltered(path, header):
        recording = replace(recording, prefiltered=True, notes=(_PREFILTERED,))
    return _with_radians(recording, path, written.get("rot_x", ""), motion_format)


def _wanted(path: Path, header: list[str], motion_only: bool) -> dict[str, int]:
    """The place of each column that is to be read, by its name of today."""
    names = trace_names(header)
    if len(places := {name: place for place, name in enumerate(names)}) < len(names):
        twice = next(name for place, name in enumerate(names) if places[name] != place)
        raise InputError(f"{path}: several columns are read as {twice!r}. Rename or remove all but one.")
    derived = {name + suffix for name in names for suffix in EXPANSIONS[1:]}
    return {name: at for name, at in places.items() if (name in MOTION_COLUMNS if motion_only else name not in derived)}


def _read_tool_output(path: Path, motion_only: bool) -> _Numbers | None:
    """A header and then only numbers between tabs, as tools write them, parsed in C and only where wanted.

    None for any other table. A cohort has thousands of these files, with hundreds of columns each.
    """
    lines, separator = ([], "") if is_workbook(path) else read_lines(path)
    lines = lines[:-1] if lines and not lines[-1] else lines
    if separator != "\t" or len(lines) < 3 or not re.fullmatch(r"[A-Za-z][\w+-]*(\t[A-Za-z][\w+-]*)+", lines[0]):
        return None
    header = lines[0].casefold().split("\t")
    if any(line.count("\t") != len(header) - 1 for line in lines):
        return None
    wanted, body = _wanted(path, header, motion_only), [line.replace("n/a", "nan") for line in lines[1:]]
    try:
        values = np.loadtxt(body, delimiter="\t", usecols=list(wanted.values()), comments=None, ndmin=2)
    except ValueError:
        return None
    numbers = dict(zip(wanted, np.ascontiguousarray(values.T), strict=True))
    return None if np.isinf(values).any() else (header, range(2, len(lines) + 1), numbers)


def _read_any_table(path: Path, motion_only: bool) -> _Numbers:
    table = read_table(path, aliases={name: name for name in (*_ESSENTIAL, *_TODAY)})
    if all(map(is_number, table.columns)):
        raise InputError(f"{path}: has no header. Name its columns, or give six motion parameters as `motion_path`.")
    header = table.columns
    wanted = {name: header[place] for name, place in _wanted(path, header, motion_only).items()}
    numeric = {name: column for name, column in wanted.items() if name in _ESSENTIAL or table.is_numeric(column)}
    return header, table.lines, {name: table.numbers(column) for name, column in numeric.items()}


def _without_gaps(name: str, trace: Floats, path: Path, lines: Sequence[int], column: str) -> Floats:
    """A change has no value at the first frame. A later gap is refused here, or when a strategy names the column."""
    if np.isnan(trace[0]) and (name in CHANGES or name not in _ESSENTIAL):
        trace[0] = 0.0 if name in CHANGES else trace[1]
    if name in _ESSENTIAL and (gaps := np.flatnonzero(np.isnan(trace))).size:
        raise InputError(
            f"{path}, line {lines[gaps[0]]}, column {column!r}: the value is missing, or a code for that such as -999. "
            "Fill it in, or remove the column."
        )
    return trace


def is_prefiltered(path: Path, header: list[str]) -> bool:
    """Up to 0.9, XCP-D wrote filtered motion under the plain column names, and said so in the name or the sidecar."""
    file = parse_name(path)
    if file.suffix != "motion" or f"{FD}_filtered" in trace_names(header):
        return False
    entries = read_sidecar(path.with_suffix(".json")).values()
    return file["desc"] == "filtered" or any(isinstance(one, dict) and one.get("SoftwareFilters") for one in entries)


def _with_radians(recording: Recording, path: Path, heading: str, motion_format: str | None) -> Recording:
    """`RotX` is in radians in old fMRIPrep but in degrees in DCAN and C-PAC. A stated unit is never overruled."""
    written = recording.parameters()
    if written is None or not written[:, 3:].any():
        return recording
    readings = {"radians": written, "degrees": in_radians(written)}
    own_fd = recording.columns.get(FD)
    shown = "degrees" if "degrees" in heading else unit_behind_fd(written, own_fd)
    if motion_format in MOTION_FORMATS:
        unit = "degrees" if MOTION_FORMATS[motion_format].degrees else "radians"
    else:
        unit = shown or ("radians" if heading.startswith("rot_x") else _unit_by_ratio(path, readings))
    if shown and shown != unit:
        evidence = "names" if "degrees" in heading else "own FD"
        raise InputError(
            f"{path}: `motion_format` {motion_format} means rotations in {unit}, but by the table's {evidence} they "
            f"are in {shown}. Give {_FORMAT_OF[shown]}, or correct the table."
        )

    parameters, notes = readings[unit], list(recording.notes)
    better = fitting_better(parameters, readings)
    # A table with its own FD may be of a head of any size, for which the usual ratio does not hold.
    unusual = lopsided(parameters) if own_fd is None else ""
    if impossible(parameters) or (unusual and (better or not is_still(parameters))):
        advice = "Look for a stray value or misnamed columns"
        if better and not shown:
            advice = f"Give `motion_format` {_FORMAT_OF[better[0]]} for {better[0]}"
        raise InputError(f"{path}: with rotations in {unit}, {impossible(parameters) or unusual}. {advice}.")
    if unusual:
        notes.append(LOPSIDED)
    if unit == "degrees" and not motion_format:
        notes.append(_IN_DEGREES)
    rotations = dict(zip(ROTATIONS, parameters.T[3:], strict=True))
    return replace(recording, columns=recording.columns | rotations, notes=tuple(notes))


def _unit_by_ratio(path: Path, readings: dict[str, Floats]) -> str:
    radians, degrees = misfit(readings["radians"]), misfit(readings["degrees"])
    if radians == degrees == 1:
        raise InputError(
            f"{path}: its rotations could be radians or degrees. Say which with `motion_format`: spm for radians, or "
            "hcp for degrees."
        )
    return "degrees" if degrees < radians else "radians"


def _compcor_by_mask(path: Path, columns: dict[str, Floats]) -> dict[str, Floats]:
    """The leading aCompCor components of each mask. Only the sidecar tells the mask of an `a_comp_cor` column."""
    numbered = {name: match for name in columns if (match := re.fullmatch(r"([awc]_comp_cor_|acompcor)(\d+)", name))}
    sidecar = read_sidecar(path.with_suffix(".json")) if numbered else {}
    masks = {name.casefold(): entry.get("Mask") for name, entry in sidecar.items() if isinstance(entry, dict)}
    prefixes = _MASK_BY_PREFIX | _before_sidecars(sidecar, list(numbered))
    by_mask: dict[str, list[str]] = {}
    for name in sorted(numbered, key=lambda name: int(numbered[name][2])):
        if mask := masks.get(name) or prefixes.get(numbered[name][1]):
            by_mask.setdefault(str(mask).casefold(), []).append(name)
    return {
        f"compcor_{mask}_{rank:02}": columns[name]
        for mask, names in by_mask.items()
        for rank, name in enumerate(names[:MAX_COMPONENTS])
    }


def _before_sidecars(sidecar: dict[str, object], names: list[str]) -> dict[str, str]:
    """Before 1.4, fMRIPrep wrote exactly six components, all of the combined mask, and no sidecar."""
    six = sorted(names) == [f"a_comp_cor_{number:02}" for number in range(6)]
    return {"a_comp_cor_": "combined"} if six and not sidecar else {}
