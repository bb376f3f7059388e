"""Packs tables for the page as columns, of which each distinct one is stored once."""

import json
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fcverse.core.arrays import Floats


class Pool:
    def __init__(self) -> None:
        self._places: dict[str, int] = {}

    def json(self) -> str:
        return f"[{','.join(self._places)}]"

    def pack(self, table: pd.DataFrame, by_metric: bool) -> dict[str, Any]:
        """For each metric, or for "", each column that has a value: as [numbers], or as [codes, their meanings]."""
        parts = table.groupby("metric", sort=False).indices if by_metric else {"": np.arange(len(table))}
        packed: dict[str, Any] = {str(metric): {} for metric in parts}
        for name, column in table.items():
            if column.dtype.kind in "iuf":
                values, meanings = _cut(column.to_numpy(float, na_value=np.nan)), []
            else:
                codes, distinct = pd.factorize(column)
                values, meanings = np.where(codes < 0, np.nan, codes), [self._place(json.dumps(distinct.tolist()))]
            for metric, rows in parts.items():
                if not np.isnan(part := values[rows]).all():
                    packed[str(metric)][name] = [self._place(_numbers(part)), *meanings]
        return packed

    def _place(self, column: str) -> int:
        return self._places.setdefault(column, len(self._places))


def _cut(values: Floats) -> Floats:
    """Four decimals, or four digits below 0.01. They are cut, so that the page's rounding is the only one."""
    values = np.where(np.isfinite(values), values, np.nan)
    size = np.where(abs(values) > 1e-300, abs(values), 1)
    scale = 10 ** np.where(size < 0.01, 3 - np.floor(np.log10(size)), 4)
    return np.where(values % 1 == 0, values, np.trunc(values * scale * (1 + 1e-12)) / scale)


def _numbers(values: NDArray[Any]) -> str:
    return json.dumps(values.tolist(), separators=(",", ":")).replace("NaN", "null").replace(".0,", ",")
