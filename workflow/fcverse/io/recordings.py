"""Gathers a scan's confound, motion and censoring files into one recording."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError
from fcverse.io.confounds import read_confounds, trace_names, without_codes
from fcverse.io.matrices import read_matrix
from fcverse.io.motion_units import LOPSIDED, MOTION_FORMATS, lopsided, named_format, ordered_parameters
from fcverse.methods.signals.recording import CHANGES, FD, PARAMETERS, SOURCE_CENSORED, Recording

__all__ = ["MOTION_FORMATS", "RECORDING_COLUMNS", "read_motion", "read_recording"]

RECORDING_COLUMNS = ("confounds_path", "motion_path", "fd_path", "rms_path", "outliers_path")
MAX_STEP = 90.0
"""In mm. No head that stays in its coil moves further between two frames."""
_SIX_COLUMNS = (
    "a motion file given as hcp has 6 columns, where HCP's has 12. It was read as translations and then degrees; "
    "AFNI's, which has the degrees first, would look the same"
)


def read_recording(files: Mapping[str, str | Path], motion_format: str | None) -> Recording:
    """Read the files that a row of scans.tsv names. A file made for one trace wins over the confounds table."""
    return _gather(files, motion_format, motion_only=False)


def read_motion(files: Mapping[str, str | Path], motion_format: str | None) -> Recording:
    """The same, but quicker, since the columns of a confounds table that are not motion are left unread."""
    return _gather(files, motion_format, motion_only=True)


def _gather(files: Mapping[str, str | Path], motion_format: str | None, motion_only: bool) -> Recording:
    paths = {column: Path(files[column]) for column in RECORDING_COLUMNS if files.get(column)}
    if not paths:
        raise InputError(f"the scan has no motion or confound file. Give one of {', '.join(RECORDING_COLUMNS)}.")
    parts: dict[str, Recording] = {}
    for column, path in paths.items():
        if column == "confounds_path":
            parts[column] = read_confounds(path, None if "motion_path" in paths else motion_format, motion_only)
        elif column == "motion_path":
            parts[column] = _read_parameters(path, motion_format)
        elif column == "outliers_path":
            parts[column] = Recording({SOURCE_CENSORED: _read_flags(path)})
        else:
            name = FD if column == "fd_path" else "rmsd"
            parts[column] = Recording({name: _read_change(path, name)})
        _check_possible(path, parts[column])

    longest = max(parts, key=lambda column: parts[column].frames)
    frames, columns, prefiltered = parts[longest].frames, dict[str, Floats](), False
    for column, part in parts.items():
        traces = part.columns
        if part.frames == frames - 1 and all(name in CHANGES and trace[0] for name, trace in traces.items()):
            traces = {name: np.insert(trace, 0, 0.0) for name, trace in traces.items()}
        elif part.frames != frames:
            raise InputError(
                f"{paths[column]} has {part.frames} rows, but {paths[longest]} has {frames}. "
                "Check that they are of one run."
            )
        if column == "motion_path":
            columns.pop(FD, None)
        if part.trace(FD) is not None:
            prefiltered = part.prefiltered
        columns |= traces
    return Recording(columns, prefiltered, tuple(note for part in parts.values() for note in part.notes))


def _read_parameters(path: Path, motion_format: str | None) -> Recording:
    """Where the file names its columns, the format gives only the unit of the rotations."""
    named_format(path, motion_format)
    matrix = read_matrix(path)
    if set(PARAMETERS) <= set(trace_names(matrix.column_names or [])):
        named = read_confounds(path, motion_format, motion_only=True)
        if named.parameters() is None:
            raise InputError(f"{path}: one of its six motion columns is missing throughout. Restore the file.")
        return Recording({name: named.columns[name] for name in PARAMETERS}, named.prefiltered, named.notes)
    values = np.column_stack([without_codes(column) for column in matrix.values.astype(np.float64).T])
    parameters = ordered_parameters(path, values, motion_format)
    notes = [LOPSIDED] if lopsided(parameters) else []
    if motion_format == "hcp" and values.shape[1] == 6:
        notes.append(_SIX_COLUMNS)
    return Recording(dict(zip(PARAMETERS, parameters.T, strict=True)), notes=tuple(notes))


def _read_column(path: Path, *names: str) -> tuple[Floats, bool]:
    """The first of these columns that the file has, or else its only one; and whether it was found by name."""
    matrix = read_matrix(path)
    header, values = trace_names(matrix.column_names or []), matrix.values.astype(np.float64)
    if name := next((name for name in names if name in header), None):
        return values[:, header.index(name)], True
    if min(values.shape) > 1:
        raise InputError(
            f"{path}: has {values.shape[1]} columns, and none is named {names[-1]!r}. "
            "One value a line is needed, with a decimal point."
        )
    if len(header) == 1 and re.search(r"\d[.,\uff0e]\d", header[0]):
        raise InputError(f"{path}: {header[0]!r:.40}, above the values, is neither a number nor a name. Correct it.")
    return values.ravel(), False


def _read_change(path: Path, name: str) -> Floats:
    trace = without_codes(_read_column(path, name)[0])
    trace[0] = np.nan_to_num(trace[0])
    if (gaps := np.flatnonzero(np.isnan(trace))).size:
        raise InputError(
            f"{path}: value {gaps[0] + 1} is missing, or a code for that such as -999. Only the first may be. "
            "Fill it in."
        )
    return trace


def _read_flags(path: Path) -> Floats:
    """1 for a censored frame, as XCP-D writes it. AFNI's censor files have 1 for a kept one."""
    flags, named = _read_column(path, "denoising", "censored", FD)
    if (odd := np.flatnonzero(~np.isin(flags, (0, 1)))).size:
        raise InputError(f"{path}: value {odd[0] + 1} is {flags[odd[0]]:g}, but `outliers_path` holds only 0 and 1.")
    if named:
        return flags
    if "censor" in path.stem.casefold() and path.suffix.casefold() == ".1d":
        return 1 - flags
    raise InputError(f"{path}: 1 could mean kept or censored. If it means censored, add the header `censored`.")


def _check_possible(path: Path, recording: Recording) -> None:
    if recording.frames < 2:
        raise InputError(f"{path}: holds a single row. A value for each frame is needed, not their mean.")
    for name in recording.columns.keys() & CHANGES:
        if (trace := recording.columns[name]).min() < 0:
            raise InputError(
                f"{path}: {name} is negative at frame {trace.argmin() + 1} ({trace.min():g}), which the size of a "
                "change cannot be. Put the measured value there."
            )
    for name in (FD, "rmsd"):
        if (steps := recording.trace(name)) is not None and steps.max() > MAX_STEP:
            raise InputError(
                f"{path}: {name} is {steps.max():g} mm at frame {steps.argmax() + 1}, further than a head can move. "
                "Check that this is the right column, in mm."
            )
    if (fd := recording.trace(FD)) is not None and np.isin(fd, (0, 1)).all():
        if not fd.any():
            raise InputError(
                f"{path}: {FD} is 0 in every frame, and no head is that still. If these are flags, give the file as "
                "`outliers_path`; if motion was not measured, write n/a in its place."
            )
        if FD in recording.columns:
            raise InputError(f"{path}: {FD} holds only 0 and 1, which are flags. Give this file as `outliers_path`.")
