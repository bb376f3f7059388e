"""A user's function as a denoising step."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError
from fcverse.core.returned import call_own, name_of, numbers


def as_denoising(function: Callable[..., Any]) -> Callable[..., Floats]:
    """`function` takes frames x parcels and a table with a row for each frame, and returns frames x parcels."""

    def step(series: Floats, confounds: pd.DataFrame, tr: float) -> Floats:
        expected = f"{series.shape[0]} frames x {series.shape[1]} parcels, as it was given"
        found = numbers(function, call_own(function, series.astype(float), confounds, tr=tr), [series.shape], expected)
        if not (finite := np.isfinite(found)).all():
            frame, parcel = np.argwhere(~finite)[0]
            raise InputError(
                f"{name_of(function)} returned {found[frame, parcel]} at [{frame}, {parcel}]; it must be finite."
            )
        return found

    return step
