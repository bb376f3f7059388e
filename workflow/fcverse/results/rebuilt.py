"""What a study does not store, but makes again from what it does: graphs and cleaned series.

Only built-in functions are run, and they are found by the names of the cell's levels.
"""

from collections.abc import Callable
from contextlib import ExitStack

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.registry import Method
from fcverse.engine.results import Result
from fcverse.methods.graphs.filters.registry import TRANSFORMS
from fcverse.methods.graphs.metrics.registry import WEIGHTINGS
from fcverse.pipeline.graphs import EdgeWeights, Graphs
from fcverse.pipeline.signals import CleanedScans


def graphs(fc: Result, topology: Result, transform_name: str | None, weighting_name: str) -> Graphs:
    """A user's transform is given as None: the weights that it gave are stored with the topology."""
    transform = TRANSFORMS.entries[transform_name].function if transform_name else ""
    weighting = WEIGHTINGS.entries[weighting_name]
    weights = EdgeWeights(Method(transform), Method(weighting.function), weighting.name == "binary")
    return Graphs(fc, topology, weights)


def cleaned_series(opened: Callable[[str], Result], units: list[list[str]]) -> list[Floats]:
    """For each unit, its runs end to end. Those that a user's function cleaned are always stored."""
    runs = [run for unit in units for run in unit]
    with ExitStack() as stack:
        signals = stack.enter_context(opened("signals"))
        if f"series/{runs[0]}" in signals:
            found = {run: signals[f"series/{run}"][signals[f"kept/{run}"]] for run in runs}
        else:
            series = stack.enter_context(opened("series"))
            motion = stack.enter_context(opened("motion")) if "motion" in signals.stamp["needs"] else None
            scans = CleanedScans(signals, series, motion, spectral=False).only(runs)
            found = {run: scan.series for run, scan in zip(runs, scans, strict=True)}
    return [np.vstack([found[run] for run in unit]) for unit in units]
