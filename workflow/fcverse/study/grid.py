"""The levels that a study asks for on each axis."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, TypeVar

from fcverse.core.errors import InputError, suggest
from fcverse.core.problems import Problems
from fcverse.core.registry import Entry, Level, Registry
from fcverse.core.user_code import is_users
from fcverse.methods.connectivity.registry import ESTIMATORS, Estimator, EstimatorOptions
from fcverse.methods.graphs.metrics.registry import METRIC_SETS, METRICS, Metric
from fcverse.methods.signals.registry import DENOISE, Denoise
from fcverse.study.axes import DECLARED, Place, axes_among
from fcverse.study.config import Config
from fcverse.study.files import StudyFiles
from fcverse.study.levels import Definition, Grid
from fcverse.study.user_levels import USER_AXES, user_level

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
    """The levels of each axis that the study uses."""

    parcellation: list[str]
    denoise: list[Cleaning]
    metric: dict[str, list[Metric]]
    others: dict[str, list[Level[Any]]]
    faults: list[str] = field(default_factory=list)
    """What the user's functions did wrong on a small input. `check` stops at it; a run fails only their cells."""

    @property
    def names(self) -> dict[str, list[str]]:
        """By axis, in order. A study with no graphs has none for their axes."""
        found = {axis: [level.name for level in levels] for axis, levels in self.others.items()}
        found |= {"parcellation": self.parcellation, "denoise": [one.name for one in self.denoise]}
        return {axis: list(self.metric) if axis == "metric" else found[axis] for axis in axes_among(found)}

    def of(self, registry: Registry[E]) -> list[Level[E]]:
        return self.others.get(registry.axis, [])

    def level(self, registry: Registry[E], place: Place) -> Level[E]:
        return next(level for level in self.of(registry) if level.name == place[registry.axis])

    def places(self, of_graphs: bool) -> list[Place]:
        """Every combination of levels of the axes up to FC, or of those from FC to a metric."""
        names = {axis: levels for axis, levels in self.names.items() if DECLARED[axis].of_graphs == of_graphs}
        return [dict(zip(names, levels, strict=True)) for levels in product(*names.values())]

    def resolved(self) -> dict[str, Any]:
        """Every option of every level, by axis and name."""
        found = {
            axis: {level.name: {"base": level.entry.name} | level.options for level in levels}
            for axis, levels in self.others.items()
        }
        return {"denoise": {one.name: {"variant": one.variant} | one.strategy.options for one in self.denoise}} | found


def read_axes(
    config: Config, variants: Sequence[str], estimators: Sequence[str], files: StudyFiles, problems: Problems
) -> Axes:
    """`variants` and `estimators` are the values of those columns of the scan table, with "" if some rows have none."""
    label, faults = files.label, list[str]()
    grid = _with_defaults(config, variants, estimators, label, problems)
    supplied = [_supplied(name) for name in estimators if name and name not in ESTIMATORS.entries]
    registries = {axis: one.registry for axis, one in DECLARED.items() if one.registry}
    registries["estimator"] = Registry("estimator", [*ESTIMATORS.entries.values(), *supplied])

    def definitions(registry: Registry[E], names: Sequence[str]) -> dict[str, Level[E]]:
        """The study's own levels of an axis. A function is loaded only if the grid uses it."""
        known = {}
        for name, definition in getattr(config.levels, registry.axis, {}).items():
            prefix = f"{label}: levels.{registry.axis}.{name}: "
            with problems.caught(prefix):
                if definition.base:
                    known[name] = _based_on(registry, name, definition)
                elif name in names:
                    known[name], fault = _of_function(registry, name, definition, files)
                    faults.extend([prefix + fault] if fault else [])
        return known

    def levels(registry: Registry[E], names: Sequence[str]) -> list[Level[E]]:
        defined = getattr(config.levels, registry.axis, {})
        known, found = definitions(registry, names), []
        for name in names:
            if name in known:
                found.append(known[name])
            elif name not in defined:
                with problems.caught(f"{label}: grid.{registry.axis}: "):
                    found.append(registry.resolve_among(name, [*defined, *(variants if registry is DENOISE else ())]))
        return found

    parcellations, denoise, metrics = (grid.pop(axis) for axis in ("parcellation", "denoise", "metric"))
    for name in parcellations:
        if name not in config.parcellations:
            problems.add(f"{label}: grid.parcellation: {name!r} is not defined. {suggest(name, config.parcellations)}")
    for variant in variants:
        if variant in config.levels.denoise or variant in DENOISE.entries:
            problems.add(
                f"{label}: the scan table's denoise {variant!r} is also the name of a strategy. Rename it there."
            )
    strategies = levels(DENOISE, [name for name in denoise if name not in variants])
    inputs = {name: strategy.variant for name, strategy in config.levels.denoise.items()}
    cleanings = {level.name: Cleaning(level.name, inputs.get(level.name, ""), level) for level in strategies}
    cleanings |= {name: Cleaning(name, name, DENOISE.resolve("none")) for name in variants}
    return Axes(
        [name for name in parcellations if name in config.parcellations],
        [cleanings[name] for name in denoise if name in cleanings],
        _metrics(metrics, definitions(METRICS, metrics), config.levels.metric, label, problems),
        {axis: levels(registries[axis], names) for axis, names in grid.items() if axis in registries},
        faults,
    )


def served_by_matrices(level: Level[Estimator], supplied: Collection[str]) -> Level[Estimator]:
    """The level that reads these matrices, if this one has their name and asks nothing that only series could give."""
    name = level.entry.name
    if name not in supplied or name not in ESTIMATORS.entries or is_users(level.entry.function):
        return level
    shared = {option: level.options[option] for option in EstimatorOptions.model_fields}
    if level.options != ESTIMATORS.resolve(name).options | shared:
        return level
    return replace(Registry("estimator", [_supplied(name)]).resolve(name, **shared), name=level.name)


class _SuppliedOptions(EstimatorOptions):
    matrices: str


def _supplied(name: str) -> Estimator:
    function = "fcverse.methods.connectivity.supplied:as_supplied"
    return Estimator(name, "The matrices as supplied.", function, _SuppliedOptions, {"matrices": name})


def _with_defaults(
    config: Config, variants: Sequence[str], estimators: Sequence[str], label: str, problems: Problems
) -> dict[str, list[str]]:
    given: dict[str, list[str]] = dict(config.grid or Grid())
    if not given["filter"] and (idle := [axis for axis in given if DECLARED[axis].of_graphs and given[axis]]):
        problems.add(f"{label}: grid has {idle[0]} but no filter. Add `filter:`, such as [prop10] or [none].")
    defaults = {
        axis: [one.default] if one.default and (given["filter"] or not one.of_graphs) else []
        for axis, one in DECLARED.items()
    }
    defaults |= {"parcellation": list(config.parcellations), "denoise": [one or "none" for one in variants] or ["none"]}
    if any(estimators):
        defaults["estimator"] = list(dict.fromkeys(one or DECLARED["estimator"].default for one in estimators))
    grid = {axis: names or defaults[axis] for axis, names in given.items() if names or not DECLARED[axis].optional}
    for axis, names in grid.items():
        # Some file systems do not tell letter case apart, and levels name folders.
        for name, count in Counter(map(str.casefold, names)).items():
            if count > 1:
                problems.add(f"{label}: grid.{axis}: {name!r} is listed {count} times. Keep one.")
    matrices, graphs = (
        math.prod(len(names) for axis, names in grid.items() if DECLARED[axis].of_graphs == side)
        for side in (False, True)
    )
    if (cells := matrices * (1 + graphs)) > MAX_CELLS:
        problems.add(
            f"{label}: the grid has {cells:,} cells; the limit is {MAX_CELLS:,}. Split it into several studies."
        )
    return grid


def _based_on(registry: Registry[E], name: str, definition: Definition) -> Level[E]:
    if registry.has(name):
        raise InputError("that is the name of a built-in level. Choose another, so that tables cannot mislead.")
    return replace(registry.resolve(definition.base or "", **(definition.model_extra or {})), name=name)


def _of_function(registry: Registry[E], name: str, definition: Definition, files: StudyFiles) -> tuple[Level[E], str]:
    """It may take a built-in level's name, or every new built-in level would break somebody's study."""
    if registry.axis not in USER_AXES:
        raise InputError(f"a {registry.axis} cannot be a function. Start from a built-in level, with `base`.")
    if registry is METRICS and name in ("edges", *METRIC_SETS):
        raise InputError("that name stands for the FC matrices or for a set of metrics. Choose another.")
    text = definition.function or ""
    return user_level(registry.axis, name, text, dict(definition.model_extra or {}), files.folder_of(text))


def _metrics(
    names: Sequence[str], own: Mapping[str, Level[Metric]], defined: Collection[str], label: str, problems: Problems
) -> dict[str, list[Metric]]:
    """Each metric under its level's name, with all its options as its preset."""
    found, holder = {}, dict[str, str]()
    for name in (name for name in names if name in own or name not in defined):
        with problems.caught(f"{label}: grid.metric: "):
            members = METRIC_SETS.get(name, [name])
            levels = (
                [own[name]]
                if name in own
                else [METRICS.resolve_among(one, [*METRIC_SETS, *defined]) for one in members]
            )
            found[name] = [replace(level.entry, name=level.name, preset=level.options) for level in levels]
            for metric in found[name]:
                if (other := holder.setdefault(metric.name, name)) != name:
                    raise InputError(f"{other!r} and {name!r} both give {metric.name}. Keep one.")
    return found
