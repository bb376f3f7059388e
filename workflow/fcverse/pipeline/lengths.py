"""Refuses, before anything is run, a question whose variable cannot be told from the length of the scans."""

import math
from collections.abc import Callable, Mapping, Sequence

from fcverse.core.errors import InputError
from fcverse.pipeline.pipeline import FcCell, Pipeline
from fcverse.pipeline.records import ScanRecord


def check_lengths(
    pipeline: Pipeline, section: str, variable: str, at_fault: Callable[[FcCell, list[ScanRecord]], set[str]]
) -> None:
    """Have `fcverse check` try each way of cleaning. One that can answer is enough, and the others get a notice.

    `at_fault` gives the ids of the scans in question if their length all but determines the variable, and else none.
    """

    def check(cleaned: Mapping[str, list[ScanRecord]]) -> None:
        cells = {cell.signals.name: cell for cell in pipeline.fc_cells if cleaned.get(cell.signals.name) != []}
        ids = {name: at_fault(cell, cleaned[name]) for name, cell in cells.items() if name in cleaned}
        confounded = [name for name in ids if ids[name]]
        if not confounded:
            return
        are_matrices = any(row.estimator for row in pipeline.rows(*cells[confounded[0]].source))
        fix = _fix([scan for name in confounded for scan in cleaned[name] if scan.id in ids[name]], are_matrices)
        fault = f"scan length all but determines {variable}, and connectivity changes with length"
        if len(confounded) == len(cells):
            raise InputError(f"{section}: {fault}, so no test can tell the two apart. {fix}")
        names = ", ".join(name.removeprefix("signals/") for name in confounded[:4])
        if len(confounded) > 4:
            names += f" and {len(confounded) - 4} more"
        pipeline.plan.notices.append(f"The {section} has no result under {names}: there {fault}. {fix}")

    pipeline.plan.scan_checks.append(check)


def _fix(scans: Sequence[ScanRecord], are_matrices: bool) -> str:
    if are_matrices:
        return "Compute the matrices again from scans that are cut to one length."
    minutes = [scan.kept_frames * scan.tr / 60 for scan in scans]
    if max(minutes) > 1.0001 * min(minutes):
        shortest = math.floor(100 * min(minutes) + 1e-6) / 100
        return f"Put `length: [{shortest:g}min]` in the grid, which cuts every scan to the shortest."
    return (
        "The scans last equally long, but differ in TR, in how they were filtered or in how many runs are averaged. "
        "Use a `band` that all of them hold, such as `classic`, and `average_runs: false`."
    )
