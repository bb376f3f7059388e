"""Compares the levels of each axis by their ICC."""

from fcverse.analyses.verdict.plan import Compared
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.study.axes import AXES


def run(spec: Compared, task: Task, out: Writer) -> None:
    rows = []
    for cell in spec.cells:
        if result := task.open_if_made(cell.job):
            with result:
                place = dict.fromkeys(AXES) | cell.place | {"same_as": cell.same_as}
                rows += [place | row for row in result.table("icc")]
    if rows:
        import pandas as pd  # half a second that a study with no retest need not spend

        from fcverse.analyses.verdict.levels import compare_levels

        out.tables(compare_levels(pd.DataFrame(rows)))
