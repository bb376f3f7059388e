"""Loads a function that a study file names, from a file beside it or from an installed package.

Such a function stands in a spec as text, like any other. Only a process that has been told to may load one, so
opening results, whose stamps hold that text, never runs it.
"""

import json
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache, wraps
from hashlib import sha256
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Self

from fcverse.core.errors import Infeasible, InputError, suggest
from fcverse.core.opened import watching

PREFIX = "user:"
_permission = {"given": False}
_sources: dict[Path, bytes] = {}


def allow_user_code() -> None:
    """For the planner of a study file that names a function, and for that study's jobs."""
    _permission["given"] = True


def source_of(file: Path) -> bytes:
    """The text of a file of the user's. A process reads it once, so that it hashes and runs the same text."""
    if file.resolve() not in _sources:
        _sources[file.resolve()] = file.read_bytes()
    return _sources[file.resolve()]


def use_sources(sources: Mapping[Path, bytes]) -> None:
    """For a job: import these files as they were when the study was planned."""
    _sources.update(sources)
    if sources and _KeptSources not in sys.meta_path:
        sys.meta_path.insert(0, _KeptSources)


class _KeptSources(SourceFileLoader):
    """Finds modules as Python does, and loads those of the user's from their kept text."""

    @classmethod
    def find_spec(cls, name: str, *where: Any) -> ModuleSpec | None:
        specs = (finder.find_spec(name, *where) for finder in sys.meta_path if finder is not cls)
        spec = next(filter(None, specs), None)
        if spec and spec.origin and Path(spec.origin).resolve() in _sources:
            spec.loader = cls(name, spec.origin)
        return spec

    def get_code(self, fullname: str | None) -> CodeType:
        return compile(source_of(Path(self.path)), self.path, "exec")


def is_users(function: str) -> bool:
    return function.startswith(PREFIX)


@dataclass(frozen=True)
class UserFunction:
    adapter: str
    """Our function that fits the user's to its axis, as `module:function`."""
    folder: str
    """Goes first on the path for imports. Empty for an installed package."""
    module: str
    """A dotted name, or that of a .py file in the folder."""
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def named(cls, text: str, beside: Path, adapter: str, arguments: dict[str, Any]) -> Self:
        """From `file.py:function` or `package.module:function` in a study file. Raises InputError."""
        module, _, name = text.rpartition(":")
        if not module or not name.isidentifier():
            raise InputError(f"function: expected file.py:function or package.module:function, and found {text!r}.")
        if module.endswith(".py"):
            if not (file := (beside / Path(module).expanduser()).absolute()).is_file():
                raise InputError(f"function: {file} is not a file. A path starts from the study file's folder.")
            return cls(adapter, str(file.parent), file.name, name, arguments)
        is_beside = PathFinder.find_spec(module.partition(".")[0], [str(beside)])
        return cls(adapter, str(beside) if is_beside else "", module, name, arguments)

    @classmethod
    def parse(cls, function: str) -> Self:
        return cls(**json.loads(function.removeprefix(PREFIX)))

    def __str__(self) -> str:
        return PREFIX + json.dumps(asdict(self))

    @property
    def home(self) -> str:
        """Names its module among all others."""
        return str(Path(self.folder) / self.module)

    @property
    def label(self) -> str:
        return f"{self.module}:{self.name}"

    @property
    def file(self) -> Path | None:
        """Where its module's code is."""
        file = getattr(_module(self.folder, self.module), "__file__", None)
        return Path(file) if file else None

    def load(self) -> Callable[..., Any]:
        """The function with its arguments bound. What it raises becomes an InputError that shows the user's line."""
        module = _module(self.folder, self.module)
        if not callable(function := getattr(module, self.name, None)):
            known = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
            raise InputError(f"{self.module} has no function {self.name!r}. {suggest(self.name, known)}")

        text, file = str(self), self.file

        @wraps(function)
        def called(*arrays: Any, **given: Any) -> Any:
            with _showing_line(self.name, file), watching(text):
                return function(*arrays, **given | self.arguments)

        return called


@cache
def _module(folder: str, name: str) -> ModuleType:
    """No bytecode is written: Python would reuse it after an edit that keeps a file's size and second."""
    if not _permission["given"]:
        raise InputError(f"{name} is the user's own code, which only a study file can have fcverse run.")
    sys.dont_write_bytecode = True
    if folder and folder not in sys.path:
        sys.path.insert(0, folder)
    file = Path(folder) / name
    with _showing_line(f"importing {name}", file), watching(str(file)):
        if not name.endswith(".py"):
            return import_module(name)
        module = ModuleType(f"user_{sha256(bytes(file)).hexdigest()[:8]}")
        module.__file__, sys.modules[module.__name__] = str(file), module
        exec(compile(source_of(file), file, "exec"), vars(module))
        return module


@contextmanager
def _showing_line(what: str, file: Path | None) -> Iterator[None]:
    """The last line that ran in the file's folder, and not in a library that is installed there."""
    try:
        yield
    except Infeasible:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        inside = [one for one in frames if file and Path(one.filename).is_relative_to(file.parent)]
        own = [one for one in inside if "site-packages" not in one.filename and "fcverse/core" not in one.filename]
        where = "".join(f" at {one.filename}, line {one.lineno}: `{one.line}`" for one in (own or inside)[-1:])
        raise InputError(f"{what} raised {type(error).__name__}: {error}{where}") from error
