"""Foretells the ICC of an FC cell and of its graphs for other lengths and numbers of sessions."""

import pandas as pd

from fcverse.analyses.scan_time.observed import observe
from fcverse.analyses.scan_time.plan import ScanTimeSpec
from fcverse.analyses.scan_time.tables import forecast_tables
from fcverse.core.errors import Infeasible
from fcverse.engine.results import Writer
from fcverse.engine.task import Task


def run(spec: ScanTimeSpec, task: Task, out: Writer) -> None:
    tables, why_empty = {"scan_time": [pd.DataFrame()], "scan_time_summary": [pd.DataFrame()]}, {}
    for cells in spec.pipelines:
        results = [result for cell in cells if (result := task.open_if_made(cell.values)) and not result.skipped]
        place = {axis: level for axis, level in cells[-1].place.items() if axis not in ("length", "metric")}
        try:
            for seen in observe(results, spec.scoring):
                for parts, table in zip(tables.values(), forecast_tables(seen, spec.options), strict=True):
                    parts.append(table.assign(**place, cell=cells[-1].id))
        except Infeasible as reason:
            why_empty["scan_time"] = str(reason)
    out.tables({name: pd.concat(parts) for name, parts in tables.items()}, why_empty)
