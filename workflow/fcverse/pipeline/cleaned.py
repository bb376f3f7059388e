"""A signals result as the scans that an estimator sees."""

from collections.abc import Sequence
from typing import Any

from fcverse.core.arrays import Row
from fcverse.engine.results import Result
from fcverse.methods.connectivity.scan import CLASSIC_BAND, Scan


class CleanedScans(Sequence[Scan]):
    """Reads a scan at each access. Spectral estimators get every frame, the others only the kept ones."""

    def __init__(self, signals: Result, records: Sequence[Row], spectral: bool) -> None:
        self._signals, self._records, self._spectral = signals, records, spectral
        low, high = signals.note("band")
        self._band = CLASSIC_BAND if high is None else (low or 0.0, high)

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: Any) -> Any:
        record = self._records[index]
        series = self._signals[f"series/{record['id']}"]
        if not self._spectral:
            series = series[self._signals[f"kept/{record['id']}"]]
        return Scan(series, record["tr"], self._band, record["subject"])
