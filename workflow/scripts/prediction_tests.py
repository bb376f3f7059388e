"""Tests the accuracies of models, outcomes, sessions and cells against each other."""

import numpy as np

from fcverse.analyses.prediction.contrasts import HeldOut, contrast_rows
from fcverse.analyses.prediction.plan import ContrastsSpec
from fcverse.engine.results import Writer
from fcverse.engine.task import Task


def run(spec: ContrastsSpec, task: Task, out: Writer) -> None:
    results = []
    for place, name in spec.cells:
        if (result := task.open_if_made(name)) is None:
            continue
        with result:
            if not result.skipped:
                subjects = np.array(result.note("training")["subjects"], str)
                found = zip(result.note("held_out_labels"), result["held_out"], strict=True)
                results += [HeldOut(place | labels, subjects, values) for labels, values in found]
    out.tables({"prediction_tests": list(contrast_rows(results))})
