"""Lets one run at a time work on a study, from whichever machine.

The run holds a POSIX lock, which GPFS and NFS show to other machines. Some file systems keep locks to one machine, or
have none. So the run also writes its process and host into the lock's file, and touches that file while it lives.
"""

import atexit
import errno
import fcntl
import os
import re
import signal
import socket
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Thread, current_thread, main_thread

import psutil

from fcverse.core.errors import InputError
from fcverse.core.folders import state_folder

SNAKEMAKE_LOCKS = Path(".snakemake") / "locks"
TOUCH_SECONDS = 10
SILENT_SECONDS = 90
"""A run whose lock cannot be seen is dead once it has not touched the file for this long."""


def claim(root: Path) -> None:
    """Hold the study until this process ends, however it ends. Raises InputError if another run has it.

    The sole run knows that any lock of Snakemake's on the study is a dead run's, and clears it.
    """
    state_folder(root).mkdir(parents=True, exist_ok=True)
    lock = os.open(state_folder(root) / "lock", os.O_RDWR | os.O_CREAT, 0o666)
    if rival := _rival(lock, fcntl.LOCK_EX):
        os.close(lock)
        raise InputError(f"{root} is in use: {rival}")
    os.ftruncate(lock, 0)
    os.pwrite(lock, f"process {os.getpid()} on {socket.gethostname()}".encode(), 0)
    os.fsync(lock)
    Thread(target=_keep_touching, args=(lock,), daemon=True).start()
    atexit.register(os.ftruncate, lock, 0)
    if current_thread() is main_thread() and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, partial(_hang_up, lock))
    stale = [path for path in SNAKEMAKE_LOCKS.glob("*.lock") if _is_of_study(path, root)]
    for path in stale:
        path.unlink(missing_ok=True)
    if stale:
        print("Note: cleared the lock of a run that has died.", file=sys.stderr)


def is_running(root: Path) -> bool:
    """Not for the run itself to ask, as closing the file would release its lock."""
    try:
        with (state_folder(root) / "lock").open() as lock:
            return bool(_rival(lock.fileno(), fcntl.LOCK_SH))
    except OSError:
        return False


def _rival(lock: int, kind: int) -> str:
    """Takes the lock if it can. If another run is alive, says who that is and what to do."""
    holder, has_locks = os.pread(lock, 300, 0).decode(errors="replace"), True
    running = f"{holder or 'another process'} is running this study. Wait until it ends, or stop it."
    try:
        fcntl.lockf(lock, kind | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EAGAIN):
            return running
        has_locks = False
    named = re.fullmatch(r"process (\d+) on (.+)", holder)
    silent = abs(time.time() - os.fstat(lock).st_mtime)
    if not named or silent > SILENT_SECONDS:
        return ""
    if named[2] != socket.gethostname():
        return f"{running} If it has just died, give this command again in {SILENT_SECONDS - silent:.0f} s."
    return running if not has_locks and psutil.pid_exists(int(named[1])) else ""


def _hang_up(lock: int, *_: object) -> None:
    """A dropped connection ends the run at once, and another login node need not wait to be sure of it."""
    os.ftruncate(lock, 0)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.raise_signal(signal.SIGHUP)


def _keep_touching(lock: int) -> None:
    while True:
        time.sleep(TOUCH_SECONDS)
        with suppress(OSError):
            os.utime(lock)


def _is_of_study(lock: Path, root: Path) -> bool:
    starts = f"{root}/", f"{state_folder(root)}/"
    return any(line.startswith(starts) for line in lock.read_text(errors="replace").splitlines())
