"""Finds the library code that a function depends on, to import it late and to notice when it changes."""

import ast
from collections.abc import Callable, Iterator
from functools import cache
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]


def load(function: str) -> Callable[..., Any]:
    """Import `package.module:function`."""
    module, name = function.split(":")
    return getattr(import_module(module), name)


def module_file(name: str) -> Path:
    """The file of an fcverse module, given its dotted name or one of its functions as `module:function`."""
    return PACKAGE.joinpath(*name.partition(":")[0].split(".")[1:]).with_suffix(".py")


@cache
def code_hash(*files: Path) -> str:
    """A digest of these files and of every fcverse module that they import, directly or not."""
    seen: set[Path] = set()
    waiting = list(files)
    while waiting:
        if (file := waiting.pop()) not in seen:
            seen.add(file)
            waiting.extend(_read(file)[1])
    return sha256("".join(sorted(_read(file)[0] for file in seen)).encode()).hexdigest()[:16]


@cache
def _read(file: Path) -> tuple[str, list[Path]]:
    text = file.read_text(encoding="utf-8")
    imported = (module_file(name) for name in _imports(ast.parse(text)) if name.startswith("fcverse."))
    return sha256(text.encode()).hexdigest(), [path for path in imported if path.is_file()]


def _imports(block: ast.AST) -> Iterator[str]:
    for node in ast.iter_child_nodes(block):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif not isinstance(node, ast.expr):
            yield from _imports(node)
