"""Joins a study's variables to the scans that a cell kept."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fcverse.core.arrays import Floats, Row, Texts
from fcverse.pipeline.records import IDENTITY
from fcverse.stats.design import Design, Parcels


def section(sheet: Mapping[str, Any], name: str, records: Sequence[Row]) -> dict[str, Any]:
    """Each variable of one section of a sheet, with a value per record: floats (NaN if missing) or texts ("").

    A record that averages runs gets the mean of their numbers, and the category of the first.
    """
    place = {scan: index for index, scan in enumerate(sheet["ids"])}
    parts = [[place[part] for part in record.get("parts", [record["id"]])] for record in records]
    return {
        variable: _computed(variable, records) if values is None else _joined(values, parts)
        for variable, values in sheet[name].items()
    }


def design_of(sheet: Mapping[str, Any], records: Sequence[Row]) -> Design:
    identity: dict[str, Any] = {column: np.array([record[column] for record in records], str) for column in IDENTITY}
    groups = section(sheet, "groups", records)
    return Design(
        **identity,
        site=groups.get("site"),
        family=groups.get("family"),
        covariates=section(sheet, "covariates", records),
        model_covariates=section(sheet, "model_covariates", records),
        motion=section(sheet, "motion", records),
        dof=np.array([record.get("dof", record["frames"]) for record in records], float),
    )


def parcels_of(attributes: Mapping[str, Sequence[Any]], parcels: Mapping[str, Sequence[Any]]) -> Parcels:
    """`parcels` is a result's note of that name: which of the parcellation's parcels were not dropped."""

    def column(name: str, kind: type) -> Any:
        if name not in attributes:
            return None
        values = attributes[name] if kind is float else [value or "" for value in attributes[name]]
        return np.array(values, kind)[parcels["columns"]]

    xyz = np.column_stack([column(axis, float) for axis in "xyz"]) if "x" in attributes else None
    texts = {name: column(name, str) for name in ("network", "structure", "hemisphere")}
    return Parcels(name=np.array(parcels["names"], str), xyz=xyz, **texts)


def _computed(measure: str, records: Sequence[Row]) -> Floats:
    return np.array([record["motion"].get(measure) for record in records], float)


def _joined(values: Sequence[Any], parts: Sequence[Sequence[int]]) -> Floats | Texts:
    if any(isinstance(value, str) for value in values):
        return np.array([values[rows[0]] or "" for rows in parts], str)
    numbers = np.array(values, float)
    return np.array([numbers[rows].mean() if len(rows) > 1 else numbers[rows[0]] for rows in parts])
