"""What a study does not store, but makes again from what it does: graphs and cleaned series.

Only built-in functions are run, and they are found by the names of the cell's levels.
"""

from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError
from fcverse.core.registry import Method
from fcverse.methods.graphs.filters.registry import TRANSFORMS
from fcverse.methods.graphs.metrics.registry import WEIGHTINGS
from fcverse.pipeline.graphs import EdgeWeights, Graphs
from fcverse.pipeline.signals import CleanedScans
from fcverse.results.cell import CellResults


def graphs(cell: CellResults) -> Iterator[Floats]:
    """The weights that a user's transform gave are stored with the topology, so it is not needed."""
    transform = "" if cell.own_function("transform") else TRANSFORMS.entries[cell.levels["transform"]].function
    weighting = WEIGHTINGS.entries[cell.levels["weighting"]]
    weights = EdgeWeights(Method(transform), Method(weighting.function), weighting.name == "binary")
    with cell.open("fc") as fc, cell.open("topology") as topology:
        yield from Graphs(fc, topology, weights)


def cleaned_series(cell: CellResults) -> list[Floats]:
    """Those that a user's function cleaned are always stored."""
    if cell.supplied:
        raise InputError(f"{cell.id} has no series, as its scans were given as matrices.")
    units = [record["parts"] for record in cell.note("scans")]
    runs = [run for unit in units for run in unit]
    with ExitStack() as stack:
        signals = stack.enter_context(cell.open("signals"))
        if f"series/{runs[0]}" in signals:
            found = {run: signals[f"series/{run}"][signals[f"kept/{run}"]] for run in runs}
        else:
            series = stack.enter_context(cell.open("series"))
            motion = stack.enter_context(cell.open("motion")) if "motion" in signals.stamp["needs"] else None
            scans = CleanedScans(signals, series, motion, spectral=False).only(runs)
            found = {run: scan.series for run, scan in zip(runs, scans, strict=True)}
    return [np.vstack([found[run] for run in unit]) for unit in units]
