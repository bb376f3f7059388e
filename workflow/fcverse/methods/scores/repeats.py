"""Which scans count as repeats of one measurement: those of one task."""

import numpy as np

from fcverse.core.errors import Infeasible, suggest
from fcverse.methods.scores.icc import MIN_SUBJECTS
from fcverse.stats.design import Design


def repeated_task(design: Design, wanted: str | None) -> str:
    """The wanted task; else `rest` if it is repeated; else the task that most subjects repeat."""
    repeated = {
        str(task): int((np.unique(design.subject[design.task == task], return_counts=True)[1] > 1).sum())
        for task in np.unique(design.task)
    }
    if wanted is not None and wanted not in repeated:
        raise Infeasible(f"no scan has the task {wanted!r} of scores.task. {suggest(wanted, filter(None, repeated))}")
    usable = [task for task, count in repeated.items() if count >= MIN_SUBJECTS and wanted in (None, task)]
    if usable:
        return max(usable, key=lambda task: (task.casefold() == "rest", repeated[task]))
    count = max(repeated.values(), default=0) if wanted is None else repeated[wanted]
    of_task = " of the same task" if len(repeated) > 1 else ""
    if not count:
        raise Infeasible(f"no subject has more than one scan{of_task}")
    raise Infeasible(f"only {count} of the subjects had more than one scan{of_task}; this score needs {MIN_SUBJECTS}")
