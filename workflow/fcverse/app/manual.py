"""Writes the reference half of config/README.md from the config model and the registries."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from fcverse.analyses.sections import StudyConfig
from fcverse.core.registry import Registry, model_in
from fcverse.study.axes import DECLARED

MARKER = "<!-- `make docs` writes the rest of this page from the code. -->"
REGISTRIES = [axis.registry for axis in DECLARED.values() if axis.registry]


def with_reference(page: str) -> str:
    lines = [page.partition(MARKER)[0] + MARKER, "", "## Keys", *_sections(StudyConfig, "", set())]
    for registry in REGISTRIES:
        lines += _axis(registry)
    return "\n".join(lines) + "\n"


def _sections(model: type[BaseModel], place: str, seen: set[type]) -> Iterator[str]:
    if place:
        yield from ("", f"### `{place}`")
    yield from ("", "| Key | Default | Meaning |", "|---|---|---|")
    yield from (_row(f"`{name}`", _default(field), _meaning(field)) for name, field in model.model_fields.items())
    for name, field in model.model_fields.items():
        if (inner := model_in(field.annotation)) and inner not in seen:
            seen.add(inner)
            named = ".<name>" if get_origin(field.annotation) is dict else ""
            alike = [key for key, other in model.model_fields.items() if model_in(other.annotation) is inner]
            keys = name if len(alike) == 1 else f"{{{', '.join(alike)}}}"
            yield from _sections(inner, f"{place}.{keys}{named}".lstrip("."), seen)


def _axis(registry: Registry[Any]) -> Iterator[str]:
    yield from ("", f"## Levels of `{registry.axis}`", "", "| Level | Meaning |", "|---|---|")
    holders: dict[tuple[str, str, str], list[str]] = {}
    for entry in registry.entries.values():
        name = f"`{entry.with_number(f'<{entry.number}>')}`"
        yield _row(name, entry.summary.removesuffix("."))
        for option, field in entry.options.model_fields.items():
            default = "by level" if field.is_required() else _default(field)
            holders.setdefault((f"`{option}`", default, _meaning(field)), []).append(name)
    if holders:
        yield from ("", "| Option | Default | Meaning | Of |", "|---|---|---|---|")
        for row, names in holders.items():
            yield _row(*row, "all" if len(names) == len(registry.entries) else ", ".join(names))


def _default(field: Any) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, BaseModel) or value in (None, "", [], {}):
        return ""
    return f"`{json.dumps(value).replace(chr(34), '')}`"


def _meaning(field: Any) -> str:
    unnamed = [f"`{choice}`" for choice in _choices(field.annotation)]
    complete = all(choice in field.description for choice in unnamed)
    return " ".join(field.description.split()) + ("" if complete else f" From {', '.join(unnamed)}.")


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [choice for choice in get_args(annotation) if isinstance(choice, str)]
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_reference(path.read_text(encoding="utf-8")), encoding="utf-8")
