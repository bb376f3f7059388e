"""The stage that denoises and filters, and the way to get its series back.

Cleaned series would be four fifths of a study's disk, and are cheap to make again. So the result holds only what
cleaning found out about each scan, and `CleanedScans` cleans a scan again when it is asked for.
"""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Any, Self

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.core.registry import Method
from fcverse.engine.jobs import Cost, Job, Size, Stage
from fcverse.engine.results import Result
from fcverse.engine.task import Task
from fcverse.methods.connectivity.scan import CLASSIC_BAND, Scan
from fcverse.methods.signals.bands import Band
from fcverse.methods.signals.censoring import WHOLE, Cut
from fcverse.methods.signals.clean import Cleaned, Step, clean_scan, frames_used
from fcverse.methods.signals.options import DenoiseOptions
from fcverse.pipeline.motion import acquired_frames, load_recording
from fcverse.pipeline.records import ScanRecord, require_most, scans_of

NO_SERIES = "these scans were supplied as matrices"
HELD_MB = 500
"""Of cleaned series, for the jobs that follow in the same process."""
_held: dict[str, Floats] = {}


@dataclass(frozen=True)
class SignalsSpec:
    variant: str
    denoise: DenoiseOptions
    band: Method
    min_dof: float
    keep_series: bool
    cut: Cut | None = None
    step: Method | None = None
    """A user's own function. Its output is always stored, since opening results must never run their code."""

    @property
    def stores_series(self) -> bool:
        return self.keep_series or self.step is not None


def _cost(spec: SignalsSpec, size: Size) -> Cost:
    cleaned_mb = size.scans * size.values * 8e-6
    disk = size.scans * 5e-4 + cleaned_mb * spec.stores_series
    return Cost(size.scans * (7e-4 + size.values * 4e-8), size.values * 8e-5 + min(cleaned_mb, HELD_MB), disk)


SIGNALS = Stage("signals", _cost)


def cleaning_needs(signals: Job, jobs: Mapping[str, Job]) -> dict[str, Job]:
    """What a job must need to use `CleanedScans.of_task`."""
    return {"signals": signals} | {role: jobs[name] for role, name in signals.needs.items()}


@dataclass(frozen=True)
class Cleaner:
    """Cleans the scans of a series result in one way."""

    series: Result
    motion: Result | None
    denoise: DenoiseOptions
    cut: Cut
    band: Band = field(default_factory=Band)
    step: Step | None = None

    @classmethod
    def for_scans(cls, spec: SignalsSpec, series: Result, motion: Result | None, records: Sequence[ScanRecord]) -> Self:
        """With the band that these scans can hold, once they are cut. Raises Infeasible if there is none."""
        cleaner, shapes, reasons = cls(series, motion, spec.denoise, spec.cut or WHOLE), [], []
        for record in records:
            try:
                shapes.append((cleaner._frames(record), record.tr))
            except Infeasible as reason:
                reasons.append(str(reason))
        require_most(len(shapes), reasons)
        return replace(cleaner, band=spec.band.load()(shapes), step=spec.step.load() if spec.step else None)

    @classmethod
    def of_result(cls, signals: Result, series: Result, motion: Result | None) -> Self:
        how = signals.note("cleaning")
        return cls(series, motion, DenoiseOptions(**how["denoise"]), Cut(**how.get("cut", {})), Band(**how["band"]))

    @property
    def note(self) -> dict[str, Any]:
        return {"denoise": self.denoise.model_dump(mode="json"), "cut": self.cut, "band": self.band}

    def clean(self, record: ScanRecord) -> Cleaned:
        """For a record that has been cleaned before, the degrees of freedom are not counted again."""
        return clean_scan(
            self._supplied(record),
            record.tr,
            load_recording(self.motion, record.recording),
            self.denoise,
            self.band,
            record.id,
            cut=self.cut,
            source_regressors=record.source_regressors,
            unsettled=record.unsettled_frames,
            dof=None if math.isnan(record.dof) else record.dof,
            step=self.step,
        )

    def made_from(self, record: ScanRecord) -> list[Any]:
        """All that a scan's cleaned series depend on, beside the job's own options."""
        content, recording = sha256(self._supplied(record).tobytes()), load_recording(self.motion, record.recording)
        for name, trace in recording.columns.items() if recording else ():
            content.update(name.encode() + trace.tobytes())
        return [content.hexdigest(), vars(record), asdict(self.band)]

    def _frames(self, record: ScanRecord) -> int:
        if self.cut == WHOLE:
            return acquired_frames(self.motion, record)
        recording = load_recording(self.motion, record.recording)
        return frames_used(
            self._supplied(record), record.tr, recording, self.denoise, self.cut, record.unsettled_frames
        )

    @cached_property
    def _columns(self) -> list[int]:
        return self.series.note("parcels")["columns"]

    def _supplied(self, record: ScanRecord) -> Any:
        values = self.series[f"series/{record.variant}/{record.id}"]
        return values if len(self._columns) == values.shape[1] else values.take(self._columns, axis=1)


def hold(key: str, series: Floats) -> None:
    """Keep a cleaned scan in memory, if there is room."""
    if (len(_held) + 1) * series.nbytes <= HELD_MB * 1e6:
        _held[key] = series


def release() -> None:
    _held.clear()


class CleanedScans(Sequence[Scan]):
    """A signals result as the scans that an estimator sees. Spectral ones get every frame, the others the kept ones."""

    def __init__(self, signals: Result, series: Result, motion: Result | None, spectral: bool) -> None:
        if series.names("matrix/"):
            raise Infeasible(f"this needs series, and {NO_SERIES}")
        self.signals, self._spectral = signals, spectral
        self.records = scans_of(signals)
        self.keys: dict[str, str] = dict(zip((one.id for one in self.records), signals.note("keys"), strict=True))
        self._cleaner = Cleaner.of_result(signals, series, motion)
        low, high = signals.note("band")
        self._band = CLASSIC_BAND if high is None else (low or 0.0, high)
        if _held.keys().isdisjoint(self.keys.values()):
            release()

    @classmethod
    def of_task(cls, task: Task, spectral: bool) -> Self:
        return cls(task.open("signals"), task.open("series"), task.open_if_needed("motion"), spectral)

    def only(self, ids: Sequence[str]) -> Self:
        """These scans, in this order."""
        by_id, some = {record.id: record for record in self.records}, copy(self)
        some.records = [by_id[scan] for scan in ids]
        return some

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        record = self.records[index]
        if (series := _held.get(self.keys[record.id])) is None:
            stored = f"series/{record.id}"
            series = self.signals[stored] if stored in self.signals else self._cleaner.clean(record).series
            hold(self.keys[record.id], series)
        series = series.copy() if self._spectral else series[self.signals[f"kept/{record.id}"]]
        return Scan(series, record.tr, self._band, record.subject)
