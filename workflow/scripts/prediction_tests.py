"""Corrects the predictions of all cells for each other, finds the best, and tests accuracies against each other."""

from fcverse.analyses.prediction.saved import GatheredCells
from fcverse.analyses.prediction.stages import PredictionTestsSpec
from fcverse.engine.results import Writer
from fcverse.engine.task import Task


def run(spec: PredictionTestsSpec, task: Task, out: Writer) -> None:
    cells = GatheredCells()
    for place, name in spec.jobs:
        if (result := task.open_if_made(name)) is not None:
            with result:
                if not result.skipped:
                    cells.add(place, result)
    out.tables(cells.tables(spec.motion))
