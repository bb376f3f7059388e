"""The levels that a study asks for on each axis."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from fcverse.core.errors import InputError, suggest
from fcverse.core.problems import Problems
from fcverse.core.registry import Entry, Level, Registry
from fcverse.methods.connectivity.registry import ESTIMATORS, Estimator
from fcverse.methods.graphs.filters.registry import FILTERS, TRANSFORMS, Filter, Transform
from fcverse.methods.graphs.metrics.registry import METRIC_SETS, METRICS, WEIGHTINGS, Metric
from fcverse.methods.signals.registry import BANDS, DENOISE, Denoise
from fcverse.study.axes import AXES
from fcverse.study.config import Config
from fcverse.study.levels import Definition, Grid

MAX_CELLS = 50_000

E = TypeVar("E", bound=Entry)


@dataclass(frozen=True)
class Cleaning:
    """A level of the denoise axis: a strategy, applied to the rows of one variant ("" for those with none)."""

    name: str
    variant: str
    strategy: Level[Denoise]


@dataclass(frozen=True)
class Axes:
    parcellation: list[str]
    denoise: list[Cleaning]
    band: list[Level[Entry]]
    estimator: list[Level[Estimator]]
    transform: list[Level[Transform]]
    filter: list[Level[Filter]]
    weighting: list[Level[Entry]]
    metric: dict[str, list[Metric]]

    def resolved(self) -> dict[str, Any]:
        """Every option of every level that has any, by axis and name."""
        named: dict[str, Sequence[Level[Any]]] = {"band": self.band, "estimator": self.estimator, "filter": self.filter}
        found = {
            axis: {level.name: {"base": level.entry.name} | level.options for level in levels}
            for axis, levels in named.items()
        }
        return {"denoise": {one.name: {"variant": one.variant} | one.strategy.options for one in self.denoise}} | found


def read_axes(config: Config, variants: Sequence[str], label: str, problems: Problems) -> Axes:
    """`variants` are the values of the scan table's denoise column, with "" if some rows have none."""
    grid, own = _with_defaults(config, variants, label, problems), config.levels

    def levels(registry: Registry[E], names: Sequence[str], defined: Mapping[str, Definition]) -> list[Level[E]]:
        known, found = _definitions(registry, defined, label, problems), []
        for name in names:
            if name in known:
                found.append(known[name])
            elif name not in defined:
                with problems.caught(f"{label}: grid.{registry.axis}: "):
                    found.append(registry.resolve_among(name, [*defined, *(variants if registry is DENOISE else ())]))
        return found

    for name in grid.parcellation:
        if name not in config.parcellations:
            problems.add(f"{label}: grid.parcellation: {name!r} is not defined. {suggest(name, config.parcellations)}")
    for variant in variants:
        if variant in own.denoise or variant in DENOISE.entries:
            problems.add(
                f"{label}: the scan table's denoise {variant!r} is also the name of a strategy. Rename it there."
            )
    strategies = levels(DENOISE, [name for name in grid.denoise if name not in variants], own.denoise)
    inputs = {name: strategy.variant for name, strategy in own.denoise.items()}
    cleanings = {level.name: Cleaning(level.name, inputs.get(level.name, ""), level) for level in strategies}
    cleanings |= {name: Cleaning(name, name, DENOISE.resolve("none")) for name in variants}
    return Axes(
        [name for name in grid.parcellation if name in config.parcellations],
        [cleanings[name] for name in grid.denoise if name in cleanings],
        levels(BANDS, grid.band, own.band),
        levels(ESTIMATORS, grid.estimator, own.estimator),
        levels(TRANSFORMS, grid.transform, {}),
        levels(FILTERS, grid.filter, own.filter),
        levels(WEIGHTINGS, grid.weighting, {}),
        _metrics(grid.metric, label, problems),
    )


def _with_defaults(config: Config, variants: Sequence[str], label: str, problems: Problems) -> Grid:
    grid = config.grid or Grid()
    defaults = {
        "parcellation": list(config.parcellations),
        "denoise": [name or "none" for name in variants] or ["none"],
    }
    if grid.filter:
        defaults |= {"transform": ["pos"], "weighting": ["weighted"], "metric": ["global"]}
    elif given := [axis for axis in ("transform", "weighting", "metric") if getattr(grid, axis)]:
        problems.add(f"{label}: grid has {given[0]} but no filter. Add `filter:`, such as [prop10] or [none].")
    grid = grid.model_copy(update={axis: names for axis, names in defaults.items() if not getattr(grid, axis)})
    for axis in AXES:
        # Some file systems do not tell letter case apart, and levels name folders.
        for name, count in Counter(map(str.casefold, getattr(grid, axis))).items():
            if count > 1:
                problems.add(f"{label}: grid.{axis}: {name!r} is listed {count} times. Keep one.")
    sizes = [len(getattr(grid, axis)) for axis in AXES]
    if (cells := math.prod(sizes[:4]) * (1 + math.prod(sizes[4:]))) > MAX_CELLS:
        problems.add(
            f"{label}: the grid has {cells:,} cells; the limit is {MAX_CELLS:,}. Split it into several studies."
        )
    return grid


def _definitions(
    registry: Registry[E], defined: Mapping[str, Definition], label: str, problems: Problems
) -> dict[str, Level[E]]:
    known = {}
    for name, definition in defined.items():
        with problems.caught(f"{label}: levels.{registry.axis}.{name}: "):
            if registry.has(name):
                raise InputError("that is the name of a built-in level. Choose another, so that tables cannot mislead.")
            known[name] = replace(registry.resolve(definition.base, **(definition.model_extra or {})), name=name)
    return known


def _metrics(names: Sequence[str], label: str, problems: Problems) -> dict[str, list[Metric]]:
    found, holder = {}, dict[str, str]()
    for name in names:
        with problems.caught(f"{label}: grid.metric: "):
            found[name] = [METRICS.resolve_among(one, METRIC_SETS).entry for one in METRIC_SETS.get(name, [name])]
            for metric in found[name]:
                if (other := holder.setdefault(metric.name, name)) != name:
                    raise InputError(f"{other!r} and {name!r} both give {metric.name}. Keep one.")
    return found
