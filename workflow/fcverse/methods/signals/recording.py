"""What was recorded for each frame beside the series: head motion, tissue signals and flags."""

from dataclasses import dataclass

import numpy as np

from fcverse.core.arrays import Bools, Floats
from fcverse.core.errors import InputError

TRANSLATIONS = ("trans_x", "trans_y", "trans_z")
ROTATIONS = ("rot_x", "rot_y", "rot_z")
PARAMETERS = TRANSLATIONS + ROTATIONS
FD = "framewise_displacement"
CHANGES = (FD, "rmsd", "dvars", "std_dvars", "dvars_percent")
"""Traces of change from the frame before. They are 0 at the first frame, and a file may leave that frame out."""
SOURCE_CENSORED = "source_censored"
"""1 where the tool that made the series dropped or interpolated the frame."""
NON_STEADY = "non_steady_state"
"""1 where the magnetisation had not yet settled."""
HEAD_RADIUS = 50.0


@dataclass(frozen=True)
class Recording:
    """Traces of one length, under fMRIPrep's names: translations in mm, rotations in radians.

    The leading aCompCor components also stand under their mask, as `compcor_wm_00`, `compcor_csf_00` and
    `compcor_combined_00`. `dvars_percent` is DVARS as a percentage of the typical signal.
    """

    columns: dict[str, Floats]
    prefiltered: bool = False
    """The tool that wrote the parameters and FD has already filtered breathing out of them."""
    notes: tuple[str, ...] = ()
    """What the reader had to settle that a user should hear of, in words that are the same for every scan."""

    @property
    def frames(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def flag(self, name: str) -> Bools:
        """A trace of flags; none is set where the recording lacks it."""
        return self.columns[name] > 0 if name in self.columns else np.zeros(self.frames, dtype=bool)

    def parameters(self) -> Floats | None:
        """Frames x 6: the translations, then the rotations."""
        if not all(name in self.columns for name in PARAMETERS):
            return None
        return np.column_stack([self.columns[name] for name in PARAMETERS])

    def trace(self, name: str) -> Floats | None:
        """A column by name. FD follows from the six parameters where no file gave it."""
        if name == FD and FD not in self.columns and (parameters := self.parameters()) is not None:
            return framewise_displacement(parameters)
        return self.columns.get(name)


def framewise_displacement(parameters: Floats, radius: float = HEAD_RADIUS) -> Floats:
    """Power's FD in mm from frames x 6 parameters, with rotations as arcs on a sphere of this radius in mm."""
    change = np.abs(np.diff(parameters, axis=0, prepend=parameters[:1]))
    return change[:, :3].sum(axis=1) + radius * change[:, 3:].sum(axis=1)


def radius_behind_fd(parameters: Floats, fd: Floats | None, spread: float) -> float | None:
    """How far a unit of rotation moved the head's surface in this FD, which less the shifts is the turns times that.

    None if the FD does not follow from the parameters: if that radius's quartiles differ by over `spread` of it.
    """
    steps = np.abs(np.diff(parameters, axis=0))
    shifts, turns = steps[:, :3].sum(axis=1), steps[:, 3:].sum(axis=1)
    if fd is None or not turns.any():
        return None
    turning = turns > 0
    low, radius, high = np.quantile((fd[1:] - shifts)[turning] / turns[turning], [0.25, 0.5, 0.75])
    return float(radius) if radius > 0 and high - low <= spread * radius else None


def fit_recording(recording: Recording, rows: int) -> Recording:
    """The recording with a row for every frame that was acquired, given the rows of the series. Raises InputError.

    Its `frames` exceeds `rows` where the source dropped its censored frames from the series.
    """
    censored = int(recording.flag(SOURCE_CENSORED).sum())
    if rows in (recording.frames, recording.frames - censored):
        return recording
    if rows == recording.frames + 1 and all(name in CHANGES and trace[0] for name, trace in recording.columns.items()):
        return Recording({name: np.insert(trace, 0, 0.0) for name, trace in recording.columns.items()})
    flagged = f", of which {censored} are flagged as censored" if censored else ""
    raise InputError(
        f"the series has {rows} frames, but its motion and confound files have {recording.frames} rows{flagged}. "
        "Check that they are of one run and were trimmed alike. If frames were censored, give `outliers_path`."
    )
