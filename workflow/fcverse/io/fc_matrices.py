"""Reads a connectivity matrix that another tool made, and lines it up with the parcel table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError
from fcverse.io.matrices import read_matrix
from fcverse.io.parcel_names import match_names, only_counts
from fcverse.io.series import OtherAtlas, SeriesFormat, in_order, without_counters
from fcverse.methods.signals.layout import is_connectivity

Scale = Literal["r", "z"]
ROUNDING = 2e-3
TYPICAL_Z = 2.0
"""A median |z| above this would be a median |r| above 0.96."""


@dataclass(frozen=True)
class SuppliedFC:
    """Parcels x parcels as r, in the order of the parcel table. A missing parcel is NaN throughout."""

    values: Floats
    names: list[str] | None
    note: str
    by_name: bool


def read_fc(path: Path, form: SeriesFormat, scale: Scale, variable: str = "") -> SuppliedFC:
    """Read a whole matrix or one triangle. Values that contradict the stated `scale` are refused."""
    matrix = read_matrix(path, variable or None, form.count)
    if matrix.values.shape[0] != matrix.values.shape[1] or not is_connectivity(matrix.values):
        matrix = without_counters(matrix)
    values = matrix.values.astype(np.float64)
    if values.shape[0] != values.shape[1] or len(values) < 2:
        raise InputError(
            f"{path}: holds {values.shape[0]} rows x {values.shape[1]} columns, and a connectivity matrix is square. "
            "If it is a series, give it as `path`."
        )
    sides = [names for names in (matrix.column_names, matrix.row_names) if names]
    named = [names for names in sides if not only_counts(names)] or sides[:1]
    if len(named) == 2 and named[0] != named[1] and sorted(named[0]) == sorted(named[1]):
        values = values[np.argsort(named[1])[np.argsort(np.argsort(named[0]))]]
    values = _as_r(path, _symmetric(path, values), scale)
    try:
        match = match_names(tuple(named[0]), *form.keys) if named else None
    except InputError as error:
        raise OtherAtlas(f"{path}: {error}") from None
    if match:
        ordered = in_order(in_order(values, match).T, match).astype(np.float64)
        return SuppliedFC(ordered, form.names or form.labels, "; ".join(filter(None, (matrix.note, match.note))), True)
    if form.count not in (None, len(values)):
        raise OtherAtlas(
            f"{path}: has {len(values)} rows, but the parcellation has {form.count} parcels. Is it from another atlas?"
        )
    return SuppliedFC(values, named[0] if named and not only_counts(named[0]) else None, matrix.note, False)


def _symmetric(path: Path, values: Floats) -> Floats:
    upper = np.triu_indices(len(values), 1)
    above, below = values[upper], values.T[upper]
    if np.nan_to_num(above).any() != np.nan_to_num(below).any():
        edges = above if np.nan_to_num(above).any() else below
    elif np.allclose(above, below, rtol=ROUNDING, atol=ROUNDING, equal_nan=True):
        edges = (above + below) / 2
    else:
        worst = np.isclose(above, below, rtol=ROUNDING, atol=ROUNDING, equal_nan=True).argmin()
        raise InputError(
            f"{path}: is not symmetric; row {upper[0][worst] + 1}, column {upper[1][worst] + 1} is {above[worst]:.4g}, "
            f"and its mirror {below[worst]:.4g}. Give an undirected matrix, or one triangle of it."
        )
    whole = np.diag(values.diagonal())
    whole[upper] = whole.T[upper] = edges
    return whole


def _as_r(path: Path, values: Floats, scale: Scale) -> Floats:
    """A parcel whose edges are all NaN or 0 is one that the tool found empty."""
    off = ~np.eye(len(values), dtype=bool)
    present = np.nan_to_num(np.where(off, values, 0)).any(axis=0)
    if present.sum() < 2:
        raise InputError(f"{path}: every edge is 0 or missing.")
    edges, diagonal = np.abs(values[off & np.isfinite(values)]), values.diagonal()[present]
    diagonal = diagonal[~np.isnan(diagonal)]
    beyond = edges.max() > 1 + ROUNDING
    ones = bool(diagonal.size) and np.allclose(diagonal, 1, atol=ROUNDING)
    blank, huge = np.allclose(diagonal, 0, atol=ROUNDING), bool(diagonal.size and diagonal.min() > 3.5)
    covariance = huge and np.isfinite(diagonal).all() and np.ptp(diagonal) > 1 and diagonal.min() < 7
    # giga_connectome writes each parcel's inner correlation on the diagonal. No covariance has edges above that.
    with np.errstate(invalid="ignore"):
        above = (values**2 > np.outer(values.diagonal(), values.diagonal()) + ROUNDING).any()
    inner = scale == "r" and np.all(np.abs(diagonal) <= 1) and (above or "relmat" in path.name)
    if not (ones or blank or huge or inner) or covariance or np.median(edges) > TYPICAL_Z:
        found = "hold neither r nor Fisher's z. Is it a covariance, or a count? Give correlations."
    elif scale == "r" and (beyond or huge):
        found = "cannot be r, as `matrix_scale` says. If they are Fisher's z, say `z`."
    elif scale == "z" and ones and not beyond:
        found = "are those of r, but `matrix_scale` says z. Say `r`, or set the diagonal to 0 if they really are z."
    else:
        r = np.tanh(values) if scale == "z" else values.clip(-1, 1)
        np.fill_diagonal(r, 1)
        r[~present] = r[:, ~present] = np.nan
        return r
    shown = f"{diagonal.min():.3g} to {diagonal.max():.3g}" if diagonal.size else "empty"
    raise InputError(f"{path}: its edges reach {edges.max():.3g} and its diagonal is {shown}. These values {found}")
