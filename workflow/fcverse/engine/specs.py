"""Turns a job's spec into JSON for its script, and into digests for its key.

A spec is a frozen dataclass of plain values, option models and further dataclasses. At any depth:

- a `Path` is one of the user's files, and counts by its content;
- a `Method` counts by its code and options;
- a field with `compare=False` reaches the script, but does not count.
"""

import json
from dataclasses import dataclass, field, fields
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from fcverse.core.registry import Method
from fcverse.engine.contents import Contents
from fcverse.engine.functions import Functions
from fcverse.engine.jobs import canonical, digest

SHARED = "shared:"
LARGE_CHARACTERS = 2_000
"""A longer field is stored once, under its digest, however many specs have it."""


@dataclass
class Encoded:
    value: Any = None
    options: str = ""
    functions: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


class Encoder:
    """Thousands of jobs share one spec, or its large fields, so each object is encoded once."""

    def __init__(self, contents: Contents, functions: Functions) -> None:
        self.contents, self.functions = contents, functions
        self.shared: dict[str, str] = {}
        self._done: dict[int, tuple[Any, Encoded]] = {}

    def spec(self, spec: Any) -> Encoded:
        if spec is None:
            return Encoded()
        parts = {one.name: self._field(getattr(spec, one.name)) for one in fields(spec)}
        counted = [parts[one.name] for one in fields(spec) if one.compare]
        return Encoded(
            {name: part.value for name, part in parts.items()},
            digest([part.options for part in counted]),
            [function for part in counted for function in part.functions],
            [path for part in counted for path in part.files],
        )

    def digest(self, value: Any) -> str:
        """A name for part of a spec that holds wherever its files are."""
        found = self._field(value)
        code = list(map(self.functions.key, found.functions))
        return digest([found.options, code, list(map(self.contents.key, found.files))])

    def _field(self, value: Any) -> Encoded:
        if id(value) not in self._done:
            found, text = Encoded(), canonical(value, _whole)
            found.options = _hash(canonical(value, partial(_counted, found)))
            if len(text) > LARGE_CHARACTERS:
                name = SHARED + _hash(text)
                self.shared[name], found.value = text, {SHARED: name}
            else:
                found.value = json.loads(text)
            self._done[id(value)] = value, found
        return self._done[id(value)][1]


def _whole(value: Any) -> Any:
    """What JSON holds of a value that it does not know."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    return (
        str(value) if isinstance(value, Path) else {name: getattr(value, name) for name in _names(value.__class__)[0]}
    )


def _counted(found: Encoded, value: Any) -> Any:
    """The same, with only the options that count. Files and functions go to `found`."""
    if isinstance(value, Path):
        found.files.append(value)
        return value.suffix.casefold()
    if isinstance(value, Method):
        found.functions.append(value.function)
        return value.options
    return (
        _whole(value) if isinstance(value, BaseModel) else [getattr(value, name) for name in _names(value.__class__)[1]]
    )


@cache
def _names(kind: Any) -> tuple[list[str], list[str]]:
    """A dataclass's fields, and those of them that count."""
    return [one.name for one in fields(kind)], [one.name for one in fields(kind) if one.compare]


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:20]
