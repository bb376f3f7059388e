"""The levels of an axis. The config schema, the option docs and the contract tests follow from a registry."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from fcverse.core.errors import InputError, suggest
from fcverse.core.source import load


class Options(BaseModel):
    """A closed set of options. The docstring under a field is its line in config/README.md."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


@dataclass(frozen=True)
class Entry:
    """A built-in level. Axes subclass this to declare what the planner must know of their levels."""

    name: str
    summary: str
    function: str = ""
    """As `fcverse.module:function`, so that only the jobs that use it import it or depend on its code."""
    options: type[Options] = Options
    preset: Mapping[str, Any] = field(default_factory=dict)
    """Values of the options that make this level what it is."""
    number: str = ""
    """The option that a number after the name sets: with name `prop` and number `percent`, `prop15` is a level."""
    number_first: bool = field(default=False, kw_only=True)
    """The number comes before the name, as in `5min`."""
    citation: str = field(default="", kw_only=True)
    """Its source as a methods text cites it, such as `Massara et al., 2017`."""

    def with_number(self, number: str) -> str:
        return self.name if not self.number else number + self.name if self.number_first else self.name + number


@dataclass(frozen=True)
class Method:
    """A function that a job loads by name. In a spec, its code counts toward the job's key."""

    function: str
    options: dict[str, Any] = field(default_factory=dict)

    def load(self) -> Callable[..., Any]:
        """The function, with its options filled in."""
        return partial(load(self.function), **self.options)


E = TypeVar("E", bound=Entry)


@dataclass(frozen=True)
class Level(Generic[E]):
    """A level as a study uses it: an entry, with every option checked and given as a plain JSON value."""

    name: str
    entry: E
    options: dict[str, Any]

    @property
    def method(self) -> Method:
        return Method(self.entry.function, self.options)


class Registry(Generic[E]):
    """The built-in levels of one axis."""

    def __init__(self, axis: str, entries: Iterable[E]) -> None:
        self.axis = axis
        self.entries = {entry.name: entry for entry in entries}

    def resolve(self, name: str, /, **options: Any) -> Level[E]:
        """The built-in level `name`, with some of its options changed. Raises InputError."""
        entry, numbered = self._find(name)
        try:
            checked = entry.options.model_validate({**entry.preset, **numbered, **options})
        except ValidationError as error:
            raise InputError(*explain(error, entry.options, f"{self.axis} {name!r}: ")) from None
        return Level(name, entry, checked.model_dump(mode="json"))

    def resolve_among(self, name: str, others: Iterable[str]) -> Level[E]:
        """As `resolve`, but a mistyped name may also be meant as one of these others."""
        self._find(name, others)
        return self.resolve(name)

    def has(self, name: str) -> bool:
        stem, digits = _split_number(name)
        return name in self.entries or (stem in self.entries and self.entries[stem].with_number(digits) == name)

    def _find(self, name: str, others: Iterable[str] = ()) -> tuple[E, dict[str, str]]:
        if name in self.entries:
            return self.entries[name], {}
        stem, digits = _split_number(name)
        if self.has(name):
            return self.entries[stem], {self.entries[stem].number: digits}
        known = [entry.with_number(digits or "10") for entry in self.entries.values()]
        raise InputError(f"{name!r} is not a level of {self.axis}. {suggest(name, [*known, *filter(None, others)])}")


def _split_number(name: str) -> tuple[str, str]:
    match = re.fullmatch(r"(\D*)(\d+(?:\.\d+)?)(\D*)", name)
    return (match[1] + match[3], match[2]) if match else ("", "")


def explain(error: ValidationError, model: type[BaseModel], prefix: str) -> list[str]:
    """One plain sentence for each of pydantic's findings."""
    problems = []
    for found in error.errors():
        place = ".".join(map(str, found["loc"]))
        if found["type"] == "extra_forbidden":
            text = f"unknown key. {suggest(str(found['loc'][-1]), _keys_at(model, found['loc'][:-1]))}"
        elif found["type"] == "missing":
            text = "this key is required; add it."
        elif found["type"] == "value_error":
            text = found["msg"].removeprefix("Value error, ")
        elif found["type"] == "string_type" and not isinstance(found["input"], list | dict | None):
            text = f"YAML read this as {found['input']!r}, not as text; put it in quotes."
        else:
            text = f"found {found['input']!r:.80}; {found['msg'][0].lower()}{found['msg'][1:]}."
        problems.append(f"{prefix}{place}: {text}" if place else prefix + text)
    return problems


def _keys_at(model: type[BaseModel], place: tuple[int | str, ...]) -> list[str]:
    """The keys that the model allows at a nested place."""
    for step in place:
        if step in model.model_fields:
            model = model_in(model.model_fields[str(step)].annotation) or model
    return list(model.model_fields)


def model_in(annotation: Any) -> type[BaseModel] | None:
    """The model that a field holds, directly or inside a list, mapping or union."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(model_in, getattr(annotation, "__args__", ()))), None)
