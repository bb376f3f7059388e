"""Writes a simulated scan's confounds under the names that fMRIPrep gives them."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Floats
from fcverse.core.seeds import generator
from fcverse.io.simulation.motion import framewise_displacement, relative_rms

EXPANDED = ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z", "white_matter", "csf", "global_signal")
COMPONENTS = 6
DRIFT_SECONDS = 128


def write_confounds(path: Path, series: NDArray[np.float32], motion: Floats, tissue: Floats, tr: float) -> None:
    """The table and its JSON sidecar. Of each mask's CompCor columns the first is tissue signal and the rest noise."""
    frames, signal = len(series), series.astype(np.float64)
    columns: dict[str, Floats] = {}
    for name, values in zip(EXPANDED, np.column_stack([motion, tissue, signal.mean(axis=1)]).T, strict=True):
        change = np.diff(values, prepend=np.nan)
        columns |= {name: values, f"{name}_derivative1": change}
        columns |= {f"{name}_power2": values**2, f"{name}_derivative1_power2": change**2}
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
    for number in range(max(1, int(2 * frames * tr / DRIFT_SECONDS) - 1)):
        phase = np.pi * (number + 1) * (np.arange(frames) + 0.5) / frames
        columns[f"cosine{number:02d}"] = np.sqrt(2 / frames) * np.cos(phase)

    line = "\t".join(["%.10g"] * len(columns)) + "\n"
    body = "".join(line % tuple(row) for row in np.column_stack(list(columns.values())).tolist())
    path.write_text("\t".join(columns) + "\n" + body.replace("nan", "n/a"), encoding="utf-8")
    path.with_suffix(".json").write_text(json.dumps(sidecar), encoding="utf-8")
