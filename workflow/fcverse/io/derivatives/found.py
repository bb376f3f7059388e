"""What the reader of each tool's folder hands back."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fcverse.io.derivatives.bids import Acquisition


@dataclass(frozen=True)
class Candidate:
    """A file that could be a row of scans.tsv."""

    path: Path
    root: Path
    acquisition: Acquisition
    space: str
    """A study takes its scans from one space, since versions of a scan must not pass for repeats of it."""
    tr: Any = None
    """As a sidecar gives it, not yet checked."""
    variant: str = ""
    parcellation: str = ""
    columns: dict[str, Any] = field(default_factory=dict)
    """Further columns of scans.tsv; None where the file or value is lacking."""

    @property
    def task(self) -> str:
        return dict(self.acquisition).get("task", "")


@dataclass
class Found:
    candidates: list[Candidate] = field(default_factory=list)
    passed_over: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    """Files by the reason why."""
    parcellations: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For series: what study.yaml says of each parcellation. Its `parcels` may be a list of labels to write out."""
    notes: list[str] = field(default_factory=list)


def column_names(paths: list[Path]) -> list[str]:
    """The longest of the headers of some series, as a tool may leave out the parcels that it finds empty."""
    headers = []
    for path in paths:
        with path.open(encoding="utf-8", errors="replace") as file:
            headers.append(file.readline(2**20).replace("#", "").split())
    return max(headers, key=len)
