"""Writes a simulated scan's confounds under the names that fMRIPrep gives them."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Floats
from fcverse.core.seeds import generator
from fcverse.io.simulation.motion import framewise_displacement, relative_rms

TRACES = ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z", "white_matter", "csf", "global_signal")
COMPONENTS = 6
DRIFT_SECONDS = 128


def write_confounds(path: Path, series: NDArray[np.float32], motion: Floats, tissue: Floats, tr: float) -> None:
    """The table and its JSON sidecar. Of each mask's CompCor columns the first is tissue signal and the rest noise.

    fMRIPrep's derivatives and squares are left out, since they follow from the other columns and are never read.
    """
    frames, signal = len(series), series.astype(np.float64)
    traces = np.column_stack([motion, tissue, signal.mean(axis=1)]).T
    columns: dict[str, Floats] = dict(zip(TRACES, traces, strict=True))
    dvars = np.sqrt((np.diff(signal, axis=0, prepend=np.nan) ** 2).mean(axis=1))
    columns |= {"dvars": dvars, "std_dvars": dvars / np.nanmedian(dvars)}
    columns |= {"framewise_displacement": framewise_displacement(motion), "rmsd": relative_rms(motion)}

    sidecar = {}
    random = generator("compcor", motion[-1].tolist())
    masks = {"w": ("WM", tissue[:, 0]), "c": ("CSF", tissue[:, 1]), "a": ("combined", tissue.mean(axis=1))}
    for prefix, (mask, first) in masks.items():
        for number, values in enumerate([first - first.mean(), *random.standard_normal((COMPONENTS - 1, frames))]):
            name = f"{prefix}_comp_cor_{number:02d}"
            columns[name] = values / np.linalg.norm(values)
            sidecar[name] = {"Method": "aCompCor", "Mask": mask, "Retained": True}
            sidecar[name] |= {"VarianceExplained": 0.1, "CumulativeVarianceExplained": (number + 1) / 10}

    line = "\t".join("%.5f" if name in sidecar else "%.10g" for name in columns)
    rows = [line % tuple(row) for row in np.column_stack(list(columns.values())).tolist()]
    lines = ["\t".join(columns), rows[0].replace("nan", "n/a"), *rows[1:]]
    path.write_text("".join(map(str.__add__, lines, _cosines(frames, tr))), encoding="utf-8")
    path.with_suffix(".json").write_text(json.dumps(sidecar), encoding="utf-8")


@cache
def _cosines(frames: int, tr: float) -> list[str]:
    """The end of each line, from the header on: the high-pass filter's columns, which all scans of a cohort share."""
    numbers = np.arange(max(1, int(2 * frames * tr / DRIFT_SECONDS) - 1))
    values = np.sqrt(2 / frames) * np.cos(np.pi * np.outer(np.arange(frames) + 0.5, numbers + 1) / frames)
    rows = [[f"cosine{number:02d}" for number in numbers], *([f"{value:.10g}" for value in row] for row in values)]
    return ["\t" + "\t".join(row) + "\n" for row in rows]
