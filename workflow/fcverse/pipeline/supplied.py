"""Reads each scan of a parcellation, from the user's file or from its parcellated image."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Row
from fcverse.core.errors import InputError
from fcverse.engine.results import Damaged
from fcverse.engine.task import Task
from fcverse.io.series import read_series


class Supplied:
    """With no parcel table, the first scan settles the number of parcels and, if it has a header, their names."""

    def __init__(self, task: Task) -> None:
        self._task, self._count, self._labels = task, task["count"], task["parcels"]["index"]
        self.names: list[str] | None = task["parcels"]["name"]
        self.notes: dict[str, None] = {}
        self._contents: dict[bytes, str] = {}
        self.coverage: dict[int, NDArray[Any]] = {}

    def read(self, index: int, scan: Row) -> NDArray[Any]:
        """Frames x all parcels. A copy of another scan would pass for a perfect match, so it gets a note."""
        values = self._read(index, scan)
        first = self._contents.setdefault(sha256(values.tobytes()).digest(), scan["id"])
        if first != scan["id"]:
            self.notes[f"{scan['id']} and {first} have identical series. Is one file a copy of the other?"] = None
        return values

    def _read(self, index: int, scan: Row) -> NDArray[Any]:
        if "atlas" in self._task.job.spec:
            return self._parcellated(index)
        if "simulated" in self._task.job.needs:  # frames x parcels, even when square
            return np.load(scan["path"])
        series = read_series(scan["path"], self._count, self.names, scan["variable"] or None, self._labels)
        if len(series.values) < 3:
            raise InputError(f"{scan['path']} has {len(series.values)} frames. Is it a series?")
        if self._count is None:
            self._count, self.names = series.values.shape[1], list(series.names) if series.names else None
        if series.note:
            self.notes[series.note] = None
        return series.values

    def coverage_rows(self, kept: Sequence[int]) -> list[Row]:
        """For each parcel of an atlas, how much of it the images covered."""
        if not (self.coverage and self.names):
            return []
        shares = np.array(list(self.coverage.values()))
        return [
            {"parcel": self.names[at], "mean_coverage": shares[:, at].mean(), "min_coverage": shares[:, at].min()}
            for at in kept
        ]

    def _parcellated(self, index: int) -> NDArray[Any]:
        atlas = self._task["atlas"]
        with self._task.open(f"image {index}") as image:
            if f"series/{atlas}" not in image:
                raise Damaged(image.path, "lacks this atlas")
            self.notes |= dict.fromkeys(image.note("warnings"))
            self.coverage[index] = image[f"coverage/{atlas}"]
            return image[f"series/{atlas}"]
