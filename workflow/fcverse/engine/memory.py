"""The memory of this process, which runs one job after another."""

import errno
import re
import resource
import sys
from contextlib import suppress
from pathlib import Path

_OWN = Path("/proc/self")


class Peak:
    """The most memory that the process has held since this was made."""

    def __init__(self) -> None:
        self._earlier = 0.0
        try:
            (_OWN / "clear_refs").write_text("5")  # Linux then forgets the peak so far
        except OSError:
            self._earlier = _megabytes("VmHWM")

    def megabytes(self) -> float | None:
        """None where the system tells only of an earlier, higher peak."""
        peak = _megabytes("VmHWM")
        return peak if peak > self._earlier else None


def held_mb() -> float:
    return _megabytes("VmRSS")


def is_shortage(error: BaseException | None) -> bool:
    """Whether memory ran out, in this error or in one that led to it. A library that finds no room fails to map."""
    if error is None:
        return False
    refused = isinstance(error, OSError) and error.errno == errno.ENOMEM
    unloaded = isinstance(error, ImportError | OSError) and "failed to map segment" in str(error)
    return isinstance(error, MemoryError) or refused or unloaded or is_shortage(error.__cause__ or error.__context__)


def _megabytes(field: str) -> float:
    """Without /proc, the peak stands for every field. macOS gives it in bytes."""
    with suppress(OSError):
        if found := re.search(rf"{field}:\s*(\d+) kB", (_OWN / "status").read_text()):
            return int(found[1]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
