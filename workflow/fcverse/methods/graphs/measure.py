"""Graph metrics for notebooks, by the code that the workflow runs."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError, suggest
from fcverse.core.source import load
from fcverse.methods.graphs.metrics.graph import Graph
from fcverse.methods.graphs.metrics.registry import METRIC_SETS, METRICS, WEIGHTINGS


def measure_graph(
    graph: ArrayLike, metrics: str | Iterable[str], weighting: str = "weighted"
) -> dict[str, float | Floats]:
    """Metrics of an N x N symmetric matrix of weights, 0 where there is no edge, as `build_graph` gives it.

    `metrics` names metrics or the sets `global` and `nodal`. A global metric gives a float, a nodal one N values.
    All are NaN for a graph with no edge. Raises InputError.
    """
    names = _expand([metrics] if isinstance(metrics, str) else metrics)
    weigh = load(WEIGHTINGS.resolve(weighting).entry.function)
    shared = Graph(weigh(_checked(graph)))
    return {name: load(METRICS.entries[name].function)(shared) for name in names}


def _expand(metrics: Iterable[str]) -> list[str]:
    known = METRIC_SETS | {name: (name,) for name in METRICS.entries}
    names: list[str] = []
    for name in map(str, metrics):
        if name not in known:
            raise InputError(f"{name!r} is not a metric or a set of metrics. {suggest(name, known)}")
        names.extend(known[name])
    return list(dict.fromkeys(names))


def _checked(graph: ArrayLike) -> Floats:
    try:
        weights = np.ma.filled(np.ma.asarray(graph).astype(np.float64, casting="same_kind"), np.nan)
    except (TypeError, ValueError):
        raise InputError(
            f"graph: this {type(graph).__name__} is not a matrix of real numbers; pass a dense N x N array."
        ) from None
    if weights.ndim != 2 or weights.shape[0] != weights.shape[1] or len(weights) < 2:
        raise InputError(f"graph: found shape {weights.shape}; pass one N x N matrix with at least 2 nodes.")
    _refuse(weights, ~np.isfinite(weights), "weights must be finite, with 0 for no edge")
    _refuse(weights, weights < 0, "weights cannot be negative; make a graph of FC with build_graph")
    _refuse(weights, np.diag(weights.diagonal() != 0), "a node has no edge to itself; set the diagonal to 0")
    lopsided = ~np.isclose(weights, weights.T, rtol=1e-6, atol=0)
    _refuse(weights, lopsided, "the entry across the diagonal differs; pass a symmetric matrix")
    return (weights + weights.T) / 2


def _refuse(weights: Floats, wrong: np.ndarray, fix: str) -> None:
    if wrong.any():
        row, column = np.unravel_index(wrong.argmax(), wrong.shape)
        raise InputError(f"graph[{row}, {column}] is {weights[row, column]:g}: {fix}.")
