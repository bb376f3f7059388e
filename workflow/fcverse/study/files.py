"""Reads study files, and checks their keys."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from fcverse.core.errors import InputError
from fcverse.core.problems import Problems
from fcverse.core.registry import explain
from fcverse.study.config import Config

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 20
MAX_FAULTS = 200


@dataclass(frozen=True)
class StudyFiles:
    """The YAML files of a study, in order. A later one adds to or overrides an earlier one."""

    contents: dict[Path, dict[str, Any]]

    @property
    def label(self) -> str:
        return " + ".join(path.name for path in self.contents) or "config"

    def merged(self) -> dict[str, Any]:
        """As Snakemake merges several --configfile arguments."""
        merged: dict[str, Any] = {}
        for content in self.contents.values():
            merged = _merge(merged, content)
        return merged

    def folder_of(self, text: str) -> Path:
        """The folder of the file that names this text; for one from the command line, the current folder."""
        naming = (path for path, content in reversed(self.contents.items()) if text in _texts(content))
        return next(naming, Path.cwd() / "command line").parent

    def locate(self, text: str) -> Path:
        """A file that is itself a link, as under git-annex, keeps its own name and folder."""
        path = self.folder_of(text) / Path(text).expanduser()
        return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def read_study_files(paths: Sequence[str | Path]) -> StudyFiles:
    return StudyFiles({Path(path).absolute(): _read(Path(path)) for path in paths})


def check_keys(model: type[Config], raw: Mapping[str, Any], label: str, problems: Problems) -> tuple[Config, set[str]]:
    """The config less whatever is wrong in it, so that the rest can be checked, and the keys that lost something."""
    rest, faulty = deepcopy(dict(raw)), set[str]()
    for _ in range(MAX_FAULTS):
        try:
            return model.model_validate(rest), faulty
        except ValidationError as error:
            if not faulty:
                problems.add(*explain(error, model, f"{label}: "))
            found = error.errors()[-1]
            faulty.add(str(found["loc"][0]))
            _remove(rest, found["loc"])
            rest.setdefault("name", "unnamed")
    return model(name="unnamed"), set(model.model_fields)


def _remove(content: Any, place: tuple[Any, ...]) -> bool:
    """Remove the deepest value that exists along a place."""
    steps: Any = range(len(content)) if isinstance(content, list) else content if isinstance(content, dict) else ()
    if not place or place[0] not in steps:
        return False
    if not _remove(content[place[0]], place[1:]):
        del content[place[0]]
    return True


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a study file may hold {MAX_BYTES:,} bytes at most. Is this the right file?")
        text = path.read_bytes()
        _check_shape(path, text)
        content = yaml.safe_load(text)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except (yaml.YAMLError, ValueError) as error:
        found = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise InputError(f"{path} is not valid YAML: {found}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected keys such as name, scans and grid, each followed by a colon and a space.")
    return content


def _check_shape(path: Path, text: bytes) -> None:
    """Refuse a key given twice, which YAML would settle in silence, and nesting or aliases without bound."""
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise InputError(f"{path}: a study file may nest {MAX_DEPTH} deep at most.")
    waiting, count = [(yaml.compose(text, yaml.SafeLoader), 0)], 0
    while waiting:
        node, depth = waiting.pop()
        if (count := count + 1) > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(f"{path}: its aliases expand past {MAX_VALUES:,} values or {MAX_DEPTH} levels of nesting.")
        if isinstance(node, yaml.SequenceNode):
            waiting += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen:
                        raise InputError(
                            f"{path}, line {key.start_mark.line + 1}: {key.value!r} is given twice. Keep one."
                        )
                    seen.add(key.value)
                waiting.append((value, depth + 1))


def _merge(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(first)
    for key, value in second.items():
        both = isinstance(value, Mapping) and isinstance(first.get(key), Mapping)
        merged[key] = _merge(first[key], value) if both else value
    return merged


def _texts(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, dict | list):
        for value in content.values() if isinstance(content, dict) else content:
            yield from _texts(value)
