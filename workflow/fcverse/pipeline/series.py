"""The stage that gathers a parcellation's scans, from the user's files or from their parcellated images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fcverse.core.errors import InputError
from fcverse.engine.jobs import Cost, Job, Size, Stage
from fcverse.engine.results import Damaged
from fcverse.engine.task import Task
from fcverse.io.series import read_series
from fcverse.methods.signals.motion import MEASURES
from fcverse.methods.signals.registry import Exclusion
from fcverse.pipeline.images import ImageFile, atlas_key, image_of
from fcverse.pipeline.plan import Plan
from fcverse.pipeline.records import ScanRecord, record_of
from fcverse.study.config import Config
from fcverse.study.study import Multiverse
from fcverse.study.variables import variable


@dataclass(frozen=True)
class ScanSource:
    record: ScanRecord
    path: Path | None
    """None for an image, whose job is the need `image <place>`."""
    variable: str
    motion: dict[str, float]
    """For the exclusion rules, the measures that are columns of a table."""


@dataclass(frozen=True)
class SeriesSpec:
    scans: list[ScanSource]
    names: list[str] | None
    labels: list[str] | None
    count: int | None
    """The parcels in a file, if a table or an atlas says."""
    kept: list[int]
    exclude: Exclusion
    atlas: str
    images: list[tuple[str, str]]
    """The code and content behind each image's job. Its batch depends on the order of past runs, so must not count."""


def _cost(spec: SeriesSpec, size: Size) -> Cost:
    first = spec.scans[0].path
    reading = 5e-7 if first and first.suffix.casefold() not in (".npy", ".mat", ".nii") else 1.2e-8
    return Cost(size.scans * (3e-4 + size.values * reading), size.values * 1e-4, size.scans * size.values * 4e-6)


SERIES = Stage("series", _cost)


def plan_series(
    plan: Plan,
    config: Config,
    multiverse: Multiverse,
    name: str,
    needs: Mapping[str, Job],
    recordings: Mapping[int, str],
    images: Mapping[tuple[ImageFile, str], Job],
) -> Job:
    cohort, parcels = multiverse.cohort, multiverse.parcellations[name]
    measures = [one for one in MEASURES if one in cohort.columns and config.exclude != Exclusion()]
    columns: dict[str, Any] = {one: variable(cohort, config, one, numeric=True) for one in measures}
    atlas = "" if parcels.rows[0].kind == "series" else atlas_key(parcels)
    scans = []
    for row in parcels.rows:
        record = record_of(row, recordings.get(row.index, ""))
        motion = {one: values[row.index] for one, values in columns.items() if values[row.index] is not None}
        scans.append(ScanSource(record, None if atlas else row.path, row.variable, motion))
    jobs = {f"image {place}": images[image_of(row), atlas] for place, row in enumerate(parcels.rows) if atlas}
    origins = [(job.origin.code, job.origin.files) for job in jobs.values()]
    known = parcels.texts("name"), parcels.texts("index"), parcels.count
    spec = SeriesSpec(scans, *known, parcels.kept, config.exclude, atlas, origins)
    return plan.add(SERIES, [name], spec, needs, unkeyed=jobs, size=Size(len(scans), parcels.frames, len(parcels.kept)))


class SeriesReader:
    """With no parcel table, the first scan settles the number of parcels and, if it has a header, their names."""

    def __init__(self, spec: SeriesSpec, task: Task) -> None:
        self._spec, self._task, self._count = spec, task, spec.count
        self.names = spec.names
        self.notes: dict[str, None] = {}
        self._contents: dict[bytes, str] = {}
        self.coverage: dict[int, NDArray[Any]] = {}

    def read(self, place: int) -> NDArray[Any]:
        """Frames x all parcels. A copy of another scan would pass for a perfect match, so it gets a note."""
        values, scan = self._read(place), self._spec.scans[place].record.id
        first = self._contents.setdefault(sha256(values.tobytes()).digest(), scan)
        if first != scan:
            self.notes[f"{scan} and {first} have identical series. Is one file a copy of the other?"] = None
        return values

    def _read(self, place: int) -> NDArray[Any]:
        source = self._spec.scans[place]
        if source.path is None:
            return self._parcellated(place)
        if "simulated" in self._task.job.needs:  # frames x parcels, even when square
            return np.load(source.path)
        series = read_series(source.path, self._count, self.names, source.variable or None, self._spec.labels)
        if len(series.values) < 3:
            raise InputError(f"{source.path} has {len(series.values)} frames. Is it a series?")
        if self._count is None:
            self._count, self.names = series.values.shape[1], list(series.names) if series.names else None
        if series.note:
            self.notes[series.note] = None
        return series.values

    def coverage_table(self, kept: Sequence[int]) -> pd.DataFrame:
        """For each parcel of an atlas, how much of it the images covered."""
        if not (self.coverage and self.names):
            return pd.DataFrame()
        shares = np.array(list(self.coverage.values()))[:, kept]
        names = [self.names[column] for column in kept]
        return pd.DataFrame({"parcel": names, "mean_coverage": shares.mean(axis=0), "min_coverage": shares.min(axis=0)})

    def _parcellated(self, place: int) -> NDArray[Any]:
        atlas = self._spec.atlas
        with self._task.open(f"image {place}") as image:
            if f"series/{atlas}" not in image:
                raise Damaged(image.path, "lacks this atlas")
            self.notes |= dict.fromkeys(image.note("warnings"))
            self.coverage[place] = image[f"coverage/{atlas}"]
            return image[f"series/{atlas}"]
