"""Writes the simulated cohort."""

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.io.simulation.cohort import simulate_cohort, write_series


def run(task: Task, out: Writer) -> None:
    write_series(simulate_cohort(**task.job.spec), task.root / "simulated")
