"""The plan of a study: its jobs, and the cells and tables that they serve."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fcverse.engine.graph import JobGraph
from fcverse.engine.jobs import Job
from fcverse.pipeline.records import ScanRecord
from fcverse.study.axes import Place, cell_id


@dataclass(frozen=True)
class Cell:
    """One combination of levels, and the names of its jobs. An FC cell has `metric` = `edges`, and no graph axis."""

    place: Place
    job: str
    """The one that scores it."""
    values: str
    """The one whose result is scored: its metrics, or its FC."""
    fc: str
    same_as: str = ""
    """The id of the earlier cell that it equals by construction, if any."""

    @property
    def id(self) -> str:
        return cell_id(self.place)


class Placed(NamedTuple):
    """A job by name, and the levels to put before its rows."""

    place: Place
    job: str


class Plan(JobGraph):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.cells: list[Cell] = []
        self.tabulated: list[Placed] = []
        self.notices: list[str] = []
        """What the user should hear, though it stops nothing."""
        self.scan_checks: list[Callable[[Mapping[str, list[ScanRecord]]], None]] = []
        """What can be judged only once the files are read. `fcverse check` gives each the scans that every signals job
        will keep, by the job's name, with their foreseen `dof` and `kept_frames`. It may add notices or raise
        InputError."""
        self.ledgers: dict[str, object] = {}
        """What the next plan must know of this one, as JSON by file name. A real run saves them in the results."""

    def tabulate(self, place: Place, job: Job) -> Job:
        """Have the job's rows go into the study's tables, under these levels."""
        self.tabulated.append(Placed(place, job.name))
        return job

    def named(self, *names: str) -> dict[str, Job]:
        """The needs of a job that gathers, whose roles are their names."""
        return {name: self.jobs[name] for name in names}
