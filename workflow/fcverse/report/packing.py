"""Packs tables for the page as columns of numbers, of which each distinct one is stored once. study.js unpacks them."""

import json
from typing import Any

import numpy as np
import pandas as pd

from fcverse.core.arrays import Floats

MISSING = 1023
"""In place of a number's decimals."""


class Pool:
    """A column is a stretch of `numbers`. One of text holds places in one of the lists of `texts`."""

    def __init__(self) -> None:
        self._starts: dict[bytes, int] = {}
        self._lists: dict[str, int] = {}
        self._size = 0

    def numbers(self) -> bytes:
        return b"".join(self._starts)

    def texts(self) -> str:
        return f"[{','.join(self._lists)}]"

    def pack(self, table: pd.DataFrame, by_metric: bool) -> dict[str, Any]:
        """For each metric, or for "", each column that has a value, as [start, length] or [start, length, list]."""
        parts = table.groupby("metric", sort=False).indices if by_metric else {"": np.arange(len(table))}
        packed: dict[str, Any] = {str(metric): {} for metric in parts}
        for name, column in table.items():
            if column.dtype.kind in "iuf":
                values, meanings = column.to_numpy(float, na_value=np.nan), []
            else:
                codes, distinct = pd.factorize(column)
                values = np.where(codes < 0, np.nan, codes)
                meanings = [self._lists.setdefault(json.dumps(distinct.tolist()), len(self._lists))]
            known, planes = np.isfinite(values), _planes(values)
            for metric, rows in parts.items():
                if known[rows].any():
                    packed[str(metric)][name] = [self._start(planes[:, rows].tobytes()), len(rows), *meanings]
        return packed

    def _start(self, column: bytes) -> int:
        if column not in self._starts:
            self._starts[column], self._size = self._size, self._size + len(column)
        return self._starts[column]


def _planes(values: Floats) -> np.ndarray:
    """Six bytes a number: four of its digits and sign, and two of its decimals. Like bytes lie together, and compress.

    It keeps four decimals, or four digits below 0.01. They are cut, so that the page's rounding is the only one.
    """
    known = np.isfinite(values)
    size = np.where(known & (abs(values) > 1e-300), abs(values), 0)
    power = np.floor(np.log10(np.where(size > 0, size, 1)))
    decimals = np.minimum(np.where(size % 1 == 0, 0, np.where(size < 0.01, 3 - power, 4)), 8 - power)
    digits = np.trunc(size * 10**decimals * (1 + 1e-12)).astype("<u4") * 2 + (values < 0)
    fields = digits.astype("<u4"), np.where(known, decimals, MISSING).astype("<i2")
    return np.vstack([field.view(np.uint8).reshape(len(values), -1).T for field in fields])
