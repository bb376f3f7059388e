"""Averages the runs of a session."""

from collections.abc import Sequence

import numpy as np

from fcverse.core.arrays import Floats, Row
from fcverse.methods.connectivity.estimate import LARGEST_R


def session_of(record: Row) -> tuple[str, ...]:
    return tuple(record[column] for column in ("subject", "visit", "session", "task"))


def mean_edges(runs: Sequence[Floats], scale: str) -> Floats:
    """The mean of Fisher's z, on the scale that the runs came in."""
    if scale == "z":
        return np.mean(runs, axis=0)
    return np.tanh(np.arctanh(np.clip(runs, -LARGEST_R, LARGEST_R)).mean(axis=0))


def mean_record(runs: Sequence[Row]) -> Row:
    first = runs[0]
    measures = [measure for measure in first["motion"] if all(measure in run["motion"] for run in runs)]
    return first | {
        "id": first["id"].removesuffix(f"_run-{first['run']}"),
        "run": "",
        "parts": [run["id"] for run in runs],
        "motion": {measure: float(np.mean([run["motion"][measure] for run in runs])) for measure in measures},
        **{total: sum(run[total] for run in runs) for total in ("frames", "kept_frames", "dof")},
    }
