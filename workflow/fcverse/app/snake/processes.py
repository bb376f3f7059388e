"""Knows whether a study is being run, and so whether Snakemake's lock on it is a dead run's."""

import atexit
import socket
import sys
from pathlib import Path

import psutil

STATE = Path(".snakemake") / "fcverse"
LOCKS = Path(".snakemake") / "locks"


def register(root: Path) -> None:
    """Record this process as a run of the study. If it is the only live one, any lock on the study is stale.

    The record comes first, so that two runs that start together each see the other.
    """
    own = (_records(root) / _name(psutil.Process())).absolute()
    own.parent.mkdir(parents=True, exist_ok=True)
    own.touch()
    atexit.register(own.unlink, missing_ok=True)
    others = [record for record in live_runs(root) if record.name != own.name]
    locks = [lock for lock in LOCKS.glob("*.lock") if f"\n{root}/" in "\n" + lock.read_text(errors="replace")]
    for record in others if locks else ():
        host, pid, _ = record.name.rsplit(" ", 2)
        print(f"Note: process {pid} on {host} is running this study. If it is not, delete '{record}'.", file=sys.stderr)
    if not others:
        for path in [*locks, *(record for record in own.parent.iterdir() if not _is_live(record))]:
            path.unlink(missing_ok=True)
        if locks:
            print("Note: cleared the lock of a run that has died.", file=sys.stderr)


def live_runs(root: Path) -> list[Path]:
    """The records of runs that are alive. One on another host cannot be checked, and counts as alive."""
    return [record for record in _records(root).glob("* * *") if _is_live(record)]


def _records(root: Path) -> Path:
    return STATE / "runs" / root.name


def _name(process: psutil.Process) -> str:
    """The start time, counted from boot so that a change of the clock cannot move it, tells a reused id apart."""
    return f"{socket.gethostname()} {process.pid} {process.create_time() - psutil.boot_time():.1f}"


def _is_live(record: Path) -> bool:
    host, pid, _ = record.name.rsplit(" ", 2)
    if host != socket.gethostname():
        return True
    try:
        process = psutil.Process(int(pid))
        return _name(process) == record.name and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
