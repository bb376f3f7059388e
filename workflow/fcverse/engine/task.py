"""What a script is given: its specification and the checked results that it needs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fcverse.engine.plans import SHARED, Job, StoredPlan
from fcverse.engine.results import Damaged, Result
from fcverse.engine.state import open_current


@dataclass(frozen=True)
class Task:
    """`task[name]` is a value of the job's spec or hints."""

    root: Path
    plan: StoredPlan
    job: Job
    partial: bool = False
    """A job that gathers is being run after a failure, so some of its needs have no result."""

    def __getitem__(self, name: str) -> Any:
        value = self.job.spec[name] if name in self.job.spec else self.job.hints[name]
        return self.plan.entry(value[SHARED]) if isinstance(value, dict) and SHARED in value else value

    def need(self, role: str) -> Job:
        return self.plan.job(self.job.needs[role])

    def open(self, role: str) -> Result:
        return open_current(self.root, self.need(role))

    def open_if_made(self, role: str) -> Result | None:
        """For jobs that gather: None where a need failed or never ran."""
        try:
            return self.open(role)
        except (FileNotFoundError, Damaged):
            if self.partial:
                return None
            raise
