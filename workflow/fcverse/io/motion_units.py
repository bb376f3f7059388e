"""Settles the order and units of the six motion parameters, and refuses those that no head makes.

A head pivots on the neck, so it turns and shifts together: from frame to frame, the arcs of its rotations on a 50 mm
sphere are about as long as its translations. Degrees for radians changes that ratio 57-fold, and rotations for
translations at least 40-fold, whatever the amount of motion. So the ratio tells a wrong reading from a right one.
Only in a very still head can the right reading lie outside the usual range, as when MCFLIRT's rotations stick at one
value. Every other reading then lies further outside.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError, suggest
from fcverse.methods.signals.recording import HEAD_RADIUS, PARAMETERS, framewise_displacement, radius_behind_fd

ARC_RATIOS = (0.05, 8.0)
"""The ratios taken as possible. In 48 real runs from five tools it lay between 0.21 and 1.75."""
MIN_FRAMES = 10
"""The ratio of a shorter run is not judged."""
MAX_TURN = 0.5
"""In radians, within a run. A head does not turn further in its coil."""
MAX_SHIFT = 50.0
"""In mm, within a run."""
STILL_FD = 2.0
"""In mm. With a larger step, an unusual ratio comes from a stray value rather than from stillness."""
SMALLEST_RADIUS = 2.0
"""In mm."""
LOPSIDED = (
    "the head's rotations and translations differ unusually in size, as they do when it is so still that realignment "
    "leaves some of them at one value"
)


@dataclass(frozen=True)
class MotionFormat:
    """How a tool writes the six parameters."""

    columns: Mapping[int, tuple[int, ...]]
    """For each width that its files have, where the x, y and z translations and then rotations stand."""
    degrees: bool

    def parameters(self, values: Floats) -> Floats:
        """Frames x 6, in mm and radians."""
        ordered = values[:, self.columns[values.shape[1]]]
        return in_radians(ordered) if self.degrees else ordered


MOTION_FORMATS = {
    "hcp": MotionFormat({6: (0, 1, 2, 3, 4, 5), 12: (0, 1, 2, 3, 4, 5)}, degrees=True),
    "fsl": MotionFormat({6: (3, 4, 5, 0, 1, 2)}, degrees=False),
    "spm": MotionFormat({6: (0, 1, 2, 3, 4, 5)}, degrees=False),
    "afni": MotionFormat({6: (4, 5, 3, 1, 2, 0), 9: (5, 6, 4, 2, 3, 1)}, degrees=True),
}
_FILE_NAMES = {"afni": re.compile(r"(?i)dfile.*|.*\.1d"), "hcp": re.compile(r"(?i).*movement_regressors.*")}
"""These two both use degrees, in opposite orders, so the ratio cannot tell them apart. Their files' names can."""


def in_radians(parameters: Floats) -> Floats:
    return np.column_stack([parameters[:, :3], np.radians(parameters[:, 3:])])


def arc_ratio(parameters: Floats) -> float | None:
    """The rotations' arcs over the translations, summed over frames. None if the run is short or either is still."""
    steps = np.abs(np.diff(parameters, axis=0))
    shifts, arcs = steps[:, :3].sum(), HEAD_RADIUS * steps[:, 3:].sum()
    return float(arcs / shifts) if shifts and arcs and len(parameters) >= MIN_FRAMES else None


def impossible(parameters: Floats) -> str:
    """Why no head moves as far as these frames x 6 parameters say, in mm and radians; "" if one could."""
    spans, extremes = np.ptp(parameters, axis=0), np.abs(parameters).max(axis=0)
    if (spans[3:] > MAX_TURN).any() or (extremes[3:] > np.pi).any():
        name = PARAMETERS[3 + extremes[3:].argmax()]
        return f"the head turns by {np.degrees(max(*spans[3:], *extremes[3:])):.0f} degrees ({name})"
    if (spans[:3] > MAX_SHIFT).any():
        return f"the head shifts by {spans[:3].max():.0f} mm ({PARAMETERS[spans[:3].argmax()]})"
    return ""


def lopsided(parameters: Floats) -> str:
    """How their ratio lies outside the usual range; "" if it does not."""
    ratio = arc_ratio(parameters)
    if ratio is None or ARC_RATIOS[0] <= ratio <= ARC_RATIOS[1]:
        return ""
    if ratio > 1:
        return f"the rotations move the head {ratio:,.0f} times as far as the translations"
    return f"the translations move the head {1 / ratio:,.0f} times as far as the rotations"


def misfit(parameters: Floats) -> float:
    """The factor by which their ratio lies outside the usual range: 1 within it, infinite if they are impossible."""
    if impossible(parameters):
        return np.inf
    ratio = arc_ratio(parameters) or 1.0
    return max(ARC_RATIOS[0] / ratio, ratio / ARC_RATIOS[1], 1.0)


def is_still(parameters: Floats) -> bool:
    return bool(framewise_displacement(parameters).max() < STILL_FD)


def fitting_better(parameters: Floats, readings: Mapping[str, Floats]) -> list[str]:
    """The names of the readings of a file that fit a head best, if they fit better than this one."""
    misfits = {name: misfit(reading) for name, reading in readings.items()}
    least = min(misfits.values())
    return [name for name, one in misfits.items() if one == least] if least < misfit(parameters) else []


def unit_behind_fd(written: Floats, fd: Floats | None) -> str:
    """`radians` or `degrees`, for six parameters from which this FD was computed; "" if it does not follow from them.

    No head's radius is under 2 mm, whereas a degree moves the surface of the largest by 1.5 mm.
    """
    radius = radius_behind_fd(written, fd, spread=0.2)
    if radius is None:
        return ""
    return "radians" if radius >= SMALLEST_RADIUS else "degrees"


def named_format(path: Path, name: str | None) -> MotionFormat:
    if name not in MOTION_FORMATS:
        raise InputError(
            f"{path}: tools differ in the order and units of motion parameters, so `motion_format` must say which "
            f"wrote this file. {suggest(name or '', MOTION_FORMATS)}"
        )
    return MOTION_FORMATS[name]


def ordered_parameters(path: Path, values: Floats, name: str | None) -> Floats:
    """The six parameters, in mm and radians, of a file with no header that is said to be in this format."""
    chosen, width = named_format(path, name), values.shape[1]
    if width not in chosen.columns:
        widths = " or ".join(map(str, chosen.columns))
        raise InputError(f"{path}: has {width} columns; a motion file of {name} has {widths}.")
    if (gaps := np.argwhere(np.isnan(values[:, chosen.columns[width]]))).size:
        row, column = gaps[0, 0] + 1, chosen.columns[width][gaps[0, 1]] + 1
        raise InputError(f"{path}, row {row}, column {column}: the value is missing, or a code for that. Fill it in.")
    parameters = chosen.parameters(values)
    # Other tools' files can have twelve columns too, with the changes last.
    six = values[:, :6] if width == 12 else values
    readings = {other: one.parameters(six) for other, one in MOTION_FORMATS.items() if six.shape[1] in one.columns}
    better = fitting_better(parameters, readings)
    by_mcflirt = name == "fsl" and path.suffix == ".par"  # whose translations can stick as well
    excused = is_still(parameters) and (by_mcflirt or not better)
    reason = impossible(parameters) or ("" if excused else lopsided(parameters))
    if reason:
        subject = "Its first six columns fit" if width == 12 else "It fits"
        advice = f"{subject} {' or '.join(better)}" if better else "It fits no format; look for a stray value"
        raise InputError(f"{path}: read as {name}, {reason}. {advice}. Check `motion_format`.")
    twin = next((other for other, pattern in _FILE_NAMES.items() if pattern.fullmatch(path.name)), name)
    if width == 6 and name in _FILE_NAMES and twin != name:
        raise InputError(
            f"{path}: is named like a file of {twin}, whose columns stand in another order than those of {name}. "
            "Correct `motion_format` or, if it is right, rename the file."
        )
    return parameters
