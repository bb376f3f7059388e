"""Gathers a scan's confound, motion and censoring files into one recording."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError, suggest
from fcverse.io.confounds import OLD_NAMES, read_confounds
from fcverse.io.matrices import read_matrix
from fcverse.methods.signals.recording import CHANGES, FD, PARAMETERS, ROTATIONS, SOURCE_CENSORED, Recording

RECORDING_COLUMNS = ("confounds_path", "motion_path", "fd_path", "rms_path", "outliers_path")
MAX_TURN = 0.5
"""In radians. A head does not turn further in its coil, so a wider range means wrong units or column order."""


@dataclass(frozen=True)
class Layout:
    """How a tool writes the six parameters."""

    columns: Mapping[int, tuple[int, ...]]
    """For each width that its files have, where the x, y and z translations and then rotations stand."""
    degrees: bool


MOTION_FORMATS = {
    "hcp": Layout({6: (0, 1, 2, 3, 4, 5), 12: (0, 1, 2, 3, 4, 5)}, degrees=True),
    "fsl": Layout({6: (3, 4, 5, 0, 1, 2)}, degrees=False),
    "spm": Layout({6: (0, 1, 2, 3, 4, 5)}, degrees=False),
    "afni": Layout({6: (4, 5, 3, 1, 2, 0), 9: (5, 6, 4, 2, 3, 1)}, degrees=True),
}


def read_recording(files: Mapping[str, str], motion_format: str | None) -> Recording:
    """Read the files that a row of scans.tsv names. A file made for one trace wins over the confounds table."""
    paths = {column: Path(files[column]) for column in RECORDING_COLUMNS if files.get(column)}
    if not paths:
        raise InputError(f"the scan has no motion or confound file. Give one of {', '.join(RECORDING_COLUMNS)}.")
    parts: list[tuple[Path, dict[str, Floats]]] = []
    for column, path in paths.items():
        if column == "confounds_path":
            traces = read_confounds(path)
        elif column == "motion_path":
            traces = _read_parameters(path, motion_format)
        elif column == "outliers_path":
            traces = {SOURCE_CENSORED: _read_flags(path)}
        else:
            name = FD if column == "fd_path" else "rmsd"
            traces = {name: _read_change(path, name)}
        _check_plausible(path, traces)
        parts.append((path, traces))

    frames = max(Recording(traces).frames for _, traces in parts)
    columns: dict[str, Floats] = {}
    for path, traces in parts:
        rows = Recording(traces).frames
        if rows == frames - 1 and all(name in CHANGES and trace[0] for name, trace in traces.items()):
            traces = {name: np.insert(trace, 0, 0.0) for name, trace in traces.items()}
        elif rows != frames:
            longest = next(other for other, held in parts if Recording(held).frames == frames)
            raise InputError(f"{path} has {rows} rows, but {longest} has {frames}. Check that they are of one run.")
        if path == paths.get("motion_path"):
            columns.pop(FD, None)
        columns |= traces
    return Recording(columns)


def _read_parameters(path: Path, motion_format: str | None) -> dict[str, Floats]:
    if motion_format not in MOTION_FORMATS:
        raise InputError(
            f"{path}: tools differ in the order and units of motion parameters, so `motion_format` must say which "
            f"wrote this file. {suggest(motion_format or '', MOTION_FORMATS)}"
        )
    layout, matrix = MOTION_FORMATS[motion_format], read_matrix(path)
    if set(_canonical(matrix.column_names)) & set(ROTATIONS):
        raise InputError(f"{path}: its columns are named, so give it as `confounds_path`, not as `motion_path`.")
    if (order := layout.columns.get(matrix.values.shape[1])) is None:
        widths = " or ".join(map(str, layout.columns))
        raise InputError(
            f"{path}: has {matrix.values.shape[1]} columns; a motion file of {motion_format} has {widths}."
        )
    parameters = matrix.values[:, order].astype(np.float64)
    if np.isnan(parameters).any():
        row, index = np.argwhere(np.isnan(parameters))[0]
        raise InputError(f"{path}, row {row + 1}, column {order[index] + 1}: the value is missing. Fill it in.")
    if layout.degrees:
        parameters[:, 3:] = np.radians(parameters[:, 3:])
    return dict(zip(PARAMETERS, parameters.T, strict=True))


def _canonical(names: list[str] | None) -> list[str]:
    return [OLD_NAMES.get(name.casefold(), name.casefold()) for name in names or ()]


def _read_column(path: Path, *names: str) -> tuple[Floats, bool]:
    """The first of these columns that the file has, or else its only one; and whether it was found by name."""
    matrix = read_matrix(path)
    header, values = _canonical(matrix.column_names), matrix.values.astype(np.float64)
    if name := next((name for name in names if name in header), None):
        return values[:, header.index(name)], True
    if min(values.shape) > 1:
        raise InputError(
            f"{path}: has {values.shape[1]} columns, and none is named {names[-1]!r}. "
            "One value a line is needed, with a decimal point."
        )
    return values.ravel(), False


def _read_change(path: Path, name: str) -> Floats:
    trace = _read_column(path, name)[0]
    trace[0] = np.nan_to_num(trace[0])
    if (gaps := np.flatnonzero(np.isnan(trace))).size:
        raise InputError(f"{path}: value {gaps[0] + 1} is missing, and only the first may be. Fill it in.")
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


def _check_plausible(path: Path, traces: Mapping[str, Floats]) -> None:
    if Recording(dict(traces)).frames < 2:
        raise InputError(f"{path}: holds a single row. A value for each frame is needed, not their mean.")
    for name in ROTATIONS:
        if name in traces and (turn := np.ptp(traces[name])) > MAX_TURN:
            raise InputError(
                f"{path}: as read, the head turns by {np.degrees(turn):.0f} degrees ({name}). "
                "Check `motion_format`; in a confounds table, rotations must be in radians."
            )
    for name in (FD, "rmsd"):
        if name in traces and traces[name].min() < 0:
            raise InputError(f"{path}: {name} is negative at frame {traces[name].argmin() + 1}, so it is no distance.")
    if FD in traces and traces[FD].any() and np.isin(traces[FD], (0, 1)).all():
        raise InputError(f"{path}: {FD} holds only 0 and 1, which are flags. Give this file as `outliers_path`.")
