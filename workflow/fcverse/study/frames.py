"""Reads what the functions on plain arrays are given: scans x features, and a DataFrame with a row per scan."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fcverse.core.arrays import Floats, Texts
from fcverse.core.errors import InputError, suggest
from fcverse.stats.design import is_text
from fcverse.study.variables import group_of

Column = str | Literal[False] | None
"""A column's name; None to use the one that is named like it, and False to use none."""


def column(scans: pd.DataFrame, name: str) -> Floats | Texts:
    """Numbers with NaN, or categories with "", where a value is missing. An identifier that is not there is ""."""
    if name not in scans:
        return np.full(len(scans), "")
    if pd.api.types.is_numeric_dtype(scans[name]):
        return scans[name].to_numpy(np.float64, na_value=np.nan)
    return scans[name].to_numpy(object, na_value="").astype(str)


def labels(scans: pd.DataFrame, name: str) -> Texts:
    """A column as categories."""
    values = column(scans, name)
    return np.array(
        values if is_text(values) else [f"{one:.15g}" if one == one else "" for one in values.tolist()], str
    )


def features_of(features: ArrayLike, scans: int) -> np.ndarray:
    values = np.asarray(features)
    shape, values = values.shape, values if values.dtype.kind == "f" else values.astype(np.float64)
    if values.ndim == 3 and shape[1] == shape[2]:
        values = values[:, *np.triu_indices(shape[1], 1)]
    if values.ndim not in (1, 2) or len(values) != scans or not values.size:
        raise InputError(f"features has the shape {shape}. It needs {scans} rows, one for each row of scans.")
    return values.reshape(scans, -1)


def with_subjects(scans: pd.DataFrame) -> pd.DataFrame:
    """Identifiers are found in any letter case, as in a study's tables."""
    identifiers = ("subject", "visit", "session", "task", "run")
    scans = scans.rename(columns=lambda name: lower if (lower := str(name).casefold()) in identifiers else name)
    if "subject" not in scans or (labels(scans, "subject") == "").any():
        raise InputError("scans needs a `subject` in every row, since a subject's scans are not independent.")
    return scans


def named(scans: pd.DataFrame, name: str) -> str:
    names = {str(other).casefold(): other for other in scans}
    if name not in scans and name.casefold() not in names:
        raise InputError(f"{name!r} is not a column of scans. {suggest(name, map(str, scans))}")
    return name if name in scans else str(names[name.casefold()])


def motion_column(scans: pd.DataFrame, given: Column) -> str | None:
    if given is False or (given is None and "mean_fd" not in (str(name).casefold() for name in scans)):
        return None
    values = column(scans, name := named(scans, given or "mean_fd"))
    if is_text(values) or (values.astype(np.float64) < 0).any():
        raise InputError(f"{name!r} measures motion, so it holds no text or negative number. Make missing values NaN.")
    return name


def grouping_column(scans: pd.DataFrame, key: str, given: Column) -> str | None:
    if given is not None:
        return named(scans, given) if given else None
    found = [str(name) for name in scans if group_of(str(name)) == key and scans[name].nunique() > 1]
    if len(found) > 1:
        raise InputError(
            f"{' and '.join(map(repr, found))} could each be the {key}. Pass {key}={found[0]!r}, or False."
        )
    return found[0] if found else None
