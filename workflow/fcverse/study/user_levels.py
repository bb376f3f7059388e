"""Makes a level of a function that the user wrote, after trying it on a small input."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible, InputError
from fcverse.core.registry import Level
from fcverse.core.returned import ROUNDING
from fcverse.core.seeds import generator
from fcverse.core.source import load
from fcverse.core.triangle import upper_triangle
from fcverse.core.user_code import UserFunction, allow_user_code
from fcverse.methods.connectivity.registry import ESTIMATORS, Estimator
from fcverse.methods.connectivity.scan import CLASSIC_BAND, Scan
from fcverse.methods.graphs.filters.registry import Filter, Transform
from fcverse.methods.graphs.metrics.registry import Metric
from fcverse.methods.signals.registry import DENOISE, Denoise

FRAMES, PARCELS, TR = 120, 12, 2.0
Trial = Callable[..., Any]
"""Calls the function as its stage would. Gives None if that fails."""


def user_level(axis: str, name: str, text: str, arguments: dict[str, Any], beside: Path) -> tuple[Level[Any], str]:
    """The level, and what was wrong with its trial, if anything. Raises InputError if there is no such function."""
    allow_user_code()
    adapter, make = USER_AXES[axis]
    ours = {key: arguments.pop(key) for key in arguments.keys() & {"bounded"} if axis == "estimator"}
    function = UserFunction.named(text, beside, adapter, arguments)
    function.load()
    faults = list[str]()

    def trial(*given: Any, **named: Any) -> Any:
        try:
            return load(str(function))(*given, **named)
        except InputError as error:
            faults.append(f"on a small input, {error}")
        except Infeasible:
            pass

    about = f"the function `{text}`" + "".join(f", {key} = {value!r}" for key, value in arguments.items())
    return make(name, about, str(function), trial, **ours), "".join(faults)


def _series() -> Floats:
    """Far from unit variance, so that a covariance cannot pass for a correlation."""
    random = generator("trial")
    return 10 * (
        random.normal(size=(FRAMES, 3)) @ random.normal(size=(3, PARCELS)) + random.normal(size=(FRAMES, PARCELS))
    )


def _r() -> Floats:
    return np.corrcoef(_series().T) - np.eye(PARCELS)


def _denoise(name: str, about: str, function: str, _: Trial) -> Level[Denoise]:
    """It is tried once the study's own confounds are known. Its output is then taken as supplied."""
    return Level(name, Denoise(name, about, function), DENOISE.resolve("none").options)


def _estimator(name: str, about: str, function: str, trial: Trial, bounded: bool | None = None) -> Level[Estimator]:
    found = trial(Scan(_series(), TR, CLASSIC_BAND, ""))
    if bounded is None:
        bounded = found is None or bool(np.abs(found.matrix).max() <= 1 + ROUNDING)
    return Level(name, Estimator(name, about, function, bounded=bool(bounded)), ESTIMATORS.resolve("pearson").options)


def _transform(name: str, about: str, function: str, trial: Trial) -> Level[Transform]:
    trial(upper_triangle(_r()), tr=TR)
    return Level(name, Transform(name, about, function, order="own"), {})


def _filter(name: str, about: str, function: str, trial: Trial) -> Level[Filter]:
    trial(upper_triangle(np.abs(_r())), PARCELS, tr=TR)
    return Level(name, Filter(name, about, function), {})


def _metric(name: str, about: str, function: str, trial: Trial) -> Level[Metric]:
    from fcverse.methods.graphs.adjacency import adjacency  # numba, which planning otherwise does without
    from fcverse.methods.graphs.metrics.batch import GraphBatch

    found = trial(GraphBatch(adjacency(np.where(np.abs(_r()) > 0.3, np.abs(_r()), 0)), None, [TR]))
    return Level(name, Metric(name, about, function, nodal=found is not None and found.ndim == 2), {})


USER_AXES: dict[str, tuple[str, Callable[..., Level[Any]]]] = {
    "denoise": ("fcverse.methods.signals.own:as_denoising", _denoise),
    "estimator": ("fcverse.methods.connectivity.own:as_estimator", _estimator),
    "transform": ("fcverse.methods.graphs.own:as_transform", _transform),
    "filter": ("fcverse.methods.graphs.own:as_filter", _filter),
    "metric": ("fcverse.methods.graphs.own:as_metric", _metric),
}
"""For each axis that takes a function: its adapter, and how its level is made."""
