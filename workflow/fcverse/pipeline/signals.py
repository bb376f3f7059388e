"""The stage that denoises and filters, and the way to get its series back.

Cleaned series would be four fifths of a study's disk, and are cheap to make again. So the result holds only what
cleaning found out about each scan, and `CleanedScans` cleans a scan again when it is asked for.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass
from hashlib import sha256
from typing import Any, Self

from fcverse.core.arrays import Floats
from fcverse.core.registry import Method
from fcverse.engine.jobs import Cost, Job, Size, Stage
from fcverse.engine.results import Result
from fcverse.engine.task import Task
from fcverse.methods.connectivity.scan import CLASSIC_BAND, Scan
from fcverse.methods.signals.bands import Band
from fcverse.methods.signals.clean import Cleaned, clean_scan
from fcverse.pipeline.motion import load_recording
from fcverse.pipeline.records import ScanRecord, scans_of

HELD_MB = 500
"""Of cleaned series, for the jobs that follow in the same process."""
_held: dict[str, Floats] = {}


@dataclass(frozen=True)
class SignalsSpec:
    variant: str
    denoise: dict[str, Any]
    band: Method
    min_dof: float
    keep_series: bool


def _cost(spec: SignalsSpec, size: Size) -> Cost:
    cleaned_mb = size.scans * size.values * 8e-6
    disk = size.scans * 5e-4 + cleaned_mb * spec.keep_series
    return Cost(size.scans * (7e-4 + size.values * 4e-8), size.values * 8e-5 + min(cleaned_mb, HELD_MB), disk)


SIGNALS = Stage("signals", _cost)


def cleaning_needs(signals: Job, jobs: Mapping[str, Job]) -> dict[str, Job]:
    """What a job must need to use `CleanedScans.of_task`."""
    return {"signals": signals} | {role: jobs[name] for role, name in signals.needs.items()}


class Cleaner:
    """Cleans the scans of a series result in one way."""

    def __init__(self, series: Result, motion: Result | None, denoise: dict[str, Any], band: Band) -> None:
        self._series, self._motion, self.denoise, self.band = series, motion, denoise, band
        self._columns = series.note("parcels")["columns"]

    def clean(self, record: ScanRecord) -> Cleaned:
        recording = load_recording(self._motion, record.recording)
        return clean_scan(
            self._supplied(record).astype(float), record.tr, recording, self.denoise, self.band, record.id
        )

    def made_from(self, record: ScanRecord) -> list[Any]:
        """All that a scan's cleaned series depend on, beside the job's own options."""
        content, recording = sha256(self._supplied(record).tobytes()), load_recording(self._motion, record.recording)
        for name, trace in recording.columns.items() if recording else ():
            content.update(name.encode() + trace.tobytes())
        return [content.hexdigest(), vars(record), asdict(self.band)]

    def _supplied(self, record: ScanRecord) -> Any:
        return self._series[f"series/{record.variant}/{record.id}"][:, self._columns]


def hold(key: str, series: Floats) -> None:
    """Keep a cleaned scan in memory, if there is room."""
    if (len(_held) + 1) * series.nbytes <= HELD_MB * 1e6:
        _held[key] = series


def release() -> None:
    _held.clear()


class CleanedScans(Sequence[Scan]):
    """A signals result as the scans that an estimator sees. Spectral ones get every frame, the others the kept ones."""

    def __init__(self, signals: Result, series: Result, motion: Result | None, spectral: bool) -> None:
        self.signals, self._spectral = signals, spectral
        self.records = scans_of(signals)
        self.keys: dict[str, str] = dict(zip((one.id for one in self.records), signals.note("keys"), strict=True))
        self._as_supplied = {(one.variant, one.id): one for one in scans_of(series)}
        how = signals.note("cleaning")
        self._cleaner = Cleaner(series, motion, how["denoise"], Band(**how["band"]))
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
            supplied = self._as_supplied[record.variant, record.id]
            series = self.signals[stored] if stored in self.signals else self._cleaner.clean(supplied).series
            hold(self.keys[record.id], series)
        series = series.copy() if self._spectral else series[self.signals[f"kept/{record.id}"]]
        return Scan(series, record.tr, self._band, record.subject)
