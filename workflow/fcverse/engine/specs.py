"""Turns a job's spec into JSON for its script, and into digests for its key.

A spec is a frozen dataclass of plain values, option models and further dataclasses. At any depth:

- a `Path` is one of the user's files, and counts by its content;
- a `Method` counts by its code and options;
- a field with `compare=False` reaches the script, but does not count.
"""

from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from fcverse.core.registry import Method
from fcverse.core.source import function_hash
from fcverse.engine.contents import Contents
from fcverse.engine.jobs import canonical, digest

SHARED = "shared:"
LARGE_CHARACTERS = 2_000
"""A longer field is stored once, under its digest, however many specs have it."""


@dataclass
class Encoded:
    value: Any = None
    options: str = ""
    code: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


class Encoder:
    """Thousands of jobs share one spec, or its large fields, so each object is encoded once."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.shared: dict[str, Any] = {}
        self._done: dict[int, tuple[Any, Encoded]] = {}

    def spec(self, spec: Any) -> Encoded:
        if spec is None:
            return Encoded()
        parts = {one.name: self._field(getattr(spec, one.name)) for one in fields(spec)}
        counted = [parts[one.name] for one in fields(spec) if one.compare]
        return Encoded(
            {name: part.value for name, part in parts.items()},
            digest([part.options for part in counted]),
            [code for part in counted for code in part.code],
            [path for part in counted for path in part.files],
        )

    def digest(self, value: Any) -> str:
        """A name for part of a spec that holds wherever its files are."""
        found = self._field(value)
        return digest([found.options, found.code, list(map(self.contents.key, found.files))])

    def _field(self, value: Any) -> Encoded:
        if id(value) not in self._done:
            found = Encoded()
            found.value, counted = self._walk(value, found)
            found.options = digest(counted)
            if len(canonical(found.value)) > LARGE_CHARACTERS:
                name = SHARED + digest(found.value)
                self.shared[name], found.value = found.value, {SHARED: name}
            self._done[id(value)] = value, found
        return self._done[id(value)][1]

    def _walk(self, value: Any, found: Encoded) -> tuple[Any, Any]:
        """The value as JSON, and the same with only the options that count. Files and code go to `found`."""
        if value is None or isinstance(value, str | int | float):
            return value, value
        if isinstance(value, Path):
            found.files.append(value)
            return str(value), value.suffix.casefold()
        if isinstance(value, Method):
            found.code.append(function_hash(value.function))
            return vars(value), value.options
        if isinstance(value, BaseModel):
            return (plain := value.model_dump(mode="json")), plain
        if isinstance(value, list | tuple):
            pairs = [self._walk(item, found) for item in value]
            return [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        hints = {one.name for one in fields(value) if not one.compare} if is_dataclass(value) else set()
        items = (
            value.items()
            if isinstance(value, dict)
            else ((one.name, getattr(value, one.name)) for one in fields(value))
        )
        named = {name: self._walk(item, Encoded() if name in hints else found) for name, item in items}
        whole = {name: pair[0] for name, pair in named.items()}
        return whole, {name: pair[1] for name, pair in named.items() if name not in hints}
