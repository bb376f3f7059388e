"""Notices the files that a user's code opens, through Python's audit events."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_STARTS_PROGRAM = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork")
_CLOCK_TICK = 0.02
"""Seconds by which a file's time can lag behind the clock."""


@dataclass
class Opened:
    """What the user's code has done in this process. It may keep what it read, so this outlasts a job."""

    read: defaultdict[str, dict[str, list[int]]] = field(default_factory=lambda: defaultdict(dict))
    """For each function, and each module's import, the signature that a file had when it was first opened."""
    written: set[str] = field(default_factory=set)
    """Absolute paths."""
    running: str | None = None
    program_started: float | None = None
    """When the running function started another program, whose writes are not heard."""


OPENED = Opened()


@contextmanager
def watching(reader: str) -> Iterator[None]:
    _listen()
    outer, OPENED.running, OPENED.program_started = OPENED.running, reader, None
    try:
        yield
    finally:
        OPENED.running = outer


def signature(path: str | os.PathLike[str]) -> list[int]:
    """It changes with any write, even one that keeps the file's size and date."""
    found = os.stat(path)  # noqa: PTH116 (this runs for every file that is opened)
    return [found.st_size, found.st_mtime_ns, found.st_ctime_ns]


@cache
def _listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if OPENED.running is None:
        return
    if event in _STARTS_PROGRAM:
        OPENED.program_started = OPENED.program_started or time.time() - _CLOCK_TICK
    elif event == "open" and not isinstance(arguments[0], int):
        path, flags = os.fsdecode(arguments[0]), arguments[2]
        with suppress(OSError, ValueError):  # it is not there
            if flags & _WRITING or _is_programs_output(path):
                OPENED.written.add(os.path.realpath(path))
            else:
                OPENED.read[OPENED.running].setdefault(path, signature(path))


def _is_programs_output(path: str) -> bool:
    return OPENED.program_started is not None and signature(path)[2] / 1e9 >= OPENED.program_started
