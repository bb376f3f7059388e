"""The stage that gathers a parcellation's scans, from the user's files or from their parcellated images.

Its result holds `series/<variant>/<scan>`, with NaN in frames that the source censored; or, of scans that come as
matrices, `matrix/<variant>/<estimator>/<scan>`, as r. Either has all the kept parcels, of which the note `parcels` says
which no scan misses.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fcverse.core.errors import InputError
from fcverse.engine.jobs import Cost, Job, Size, Stage
from fcverse.engine.results import Damaged
from fcverse.engine.task import Task
from fcverse.io.fc_matrices import Scale, Storage, read_fc
from fcverse.io.series import SeriesFormat
from fcverse.methods.signals.copies import matrix_sketch, sketch
from fcverse.methods.signals.missing import (
    blank_codes,
    blank_filled_frames,
    blank_frames,
    missing_nodes,
    missing_parcels,
)
from fcverse.methods.signals.motion import MEASURES, exclusion_reason
from fcverse.methods.signals.recording import Recording, fit_recording
from fcverse.methods.signals.registry import Exclusion
from fcverse.methods.signals.settling import unsettled_frames
from fcverse.pipeline.images import ImageFile, atlas_key, image_of
from fcverse.pipeline.plan import Plan
from fcverse.pipeline.records import ScanRecord, record_of
from fcverse.pipeline.usable import Examined
from fcverse.study.config import Config
from fcverse.study.study import Multiverse
from fcverse.study.variables import motion_column

Values = NDArray[np.floating]


@dataclass(frozen=True)
class ScanSource:
    record: ScanRecord
    path: Path | None
    """None for an image, whose job is the need `image <place>`."""
    variable: str
    motion: dict[str, float]
    """For the exclusion rules, the measures that are columns of a table."""
    estimator: str = ""
    """What made the file, if it is a matrix."""
    scale: Scale = "r"
    storage: Storage | None = None

    @property
    def stack(self) -> tuple[str, str]:
        """The file and variable that it shares with other scans, if any. Those are read one after another."""
        return (str(self.path), self.variable) if self.storage and self.storage.slice else ("", "")

    @property
    def stored_as(self) -> str:
        scan = self.record
        return (
            f"matrix/{scan.variant}/{self.estimator}/{scan.id}"
            if self.estimator
            else f"series/{scan.variant}/{scan.id}"
        )


@dataclass(frozen=True)
class SeriesSpec:
    scans: list[ScanSource]
    format: SeriesFormat
    kept: list[int]
    exclude: Exclusion
    atlas: str
    images: list[tuple[str, str]]
    """The code and content behind each image's job. Its batch depends on the order of past runs, so must not count."""
    notes: dict[str, list[str]]
    """What planning found, by the `table` that it has in notes.tsv."""

    @property
    def names(self) -> list[str]:
        """Of the kept parcels."""
        known = self.format.names
        return [known[column] if known else str(column + 1) for column in self.kept]


def _cost(spec: SeriesSpec, size: Size) -> Cost:
    first = spec.scans[0].path
    is_text = first and first.suffix.casefold() not in (".npy", ".mat", ".nii")
    reading = 1.5e-7 if is_text else 2e-8
    slices = max(scan.storage.slice if scan.storage else 0 for scan in spec.scans)
    stack = slices * (spec.format.count or 0) ** 2 * (8e-5 if is_text else 2e-5)  # it is held whole
    memory = size.values * 1e-4 + stack
    return Cost(size.scans * (1.5e-3 + size.values * reading), memory, size.scans * size.values * 4e-6)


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
    columns: dict[str, Any] = {one: motion_column(cohort, config, one) for one in measures}
    atlas = atlas_key(parcels) if parcels.rows[0].is_image else ""
    scans = []
    for row in parcels.rows:
        record = replace(record_of(row, recordings.get(row.index, "")), frames=row.frames)
        motion = {one: values[row.index] for one, values in columns.items() if values[row.index] is not None}
        path = None if atlas else row.path
        scans.append(ScanSource(record, path, row.variable, motion, row.estimator, row.scale, row.storage))
    jobs = {f"image {place}": images[image_of(row), atlas] for place, row in enumerate(parcels.rows) if atlas}
    origins = [(job.origin.code, job.origin.files) for job in jobs.values()]
    notes = {"space": parcels.space_notes, "series": parcels.notes}
    spec = SeriesSpec(scans, parcels.format, parcels.kept, config.exclude, atlas, origins, notes)
    frames = len(parcels.kept) if parcels.rows[0].estimator else parcels.frames
    return plan.add(SERIES, [name], spec, needs, unkeyed=jobs, size=Size(len(scans), frames, len(parcels.kept)))


def read_source(source: ScanSource, form: SeriesFormat) -> tuple[Values, list[str]]:
    """A file's values for all parcels, and notes on how it was read."""
    assert source.path
    if source.estimator:
        matrix = read_fc(source.path, form, source.scale, source.variable, source.storage)
        return matrix.values, matrix.note.split("; ")
    series = form.read(source.path, source.variable)
    return series.values, series.note.split("; ")


def read_parcellated(task: Task, place: int, atlas: str) -> tuple[Values, list[str], Values]:
    """An image's series, its warnings, and the share of each parcel that it covers."""
    with task.open(f"image {place}") as image:
        if f"series/{atlas}" not in image:
            raise Damaged(image.path, "lacks this atlas")
        return image[f"series/{atlas}"], image.note("warnings"), image[f"coverage/{atlas}"]


def examine(source: ScanSource, values: Values, notes: Sequence[str], kept: list[int]) -> tuple[Values, Examined]:
    """The kept parcels' values as they are stored, and what they show."""
    label, said = source.path.name if source.path else source.record.id, list(filter(None, notes))
    if source.storage and source.storage.slice:
        label += f", slice {source.storage.slice}"
    if source.estimator:
        own = values[np.ix_(kept, kept)]
        return own, Examined(source.record, label, said, missing_nodes(own), matrix_sketch(values))
    values = blank_filled_frames(
        blank_codes(values), spikes_regressed="_feature-" in label
    )  # as HALFpipe names its files
    own = values if len(kept) == values.shape[1] else values.take(kept, axis=1)
    record = replace(source.record, frames=len(own), unsettled_frames=unsettled_frames(own))
    return own, Examined(record, label, said, missing_parcels(own), sketch(values), int(blank_frames(own).sum()))


def with_motion(
    found: Examined, source: ScanSource, recording: Recording | None, measures: dict[str, float], rules: Exclusion
) -> Examined:
    """With the scan's motion, and the reason if the rules exclude it. Raises InputError if its files do not fit."""
    try:
        if recording and not source.estimator:
            fit_recording(recording, found.record.frames)
        reason = exclusion_reason(recording, measures | source.motion, rules)
    except InputError as error:
        raise InputError(f"{source.path or found.label}: {error}") from None
    return replace(found, record=replace(found.record, motion=measures, excluded=reason))


def coverage_table(names: list[str], shares: Sequence[Values]) -> pd.DataFrame:
    """For each parcel of an atlas, how much of it the images covered."""
    if not shares:
        return pd.DataFrame()
    return pd.DataFrame({"parcel": names, "mean_coverage": np.mean(shares, 0), "min_coverage": np.min(shares, 0)})
