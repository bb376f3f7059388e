"""Runs one job of a stored plan: `python -m fcverse.engine.job ROOT PLAN NAME [--partial]`.

The stage's script does the work. This gives every script the same stamp, skipping and account of a failure.
"""

import gc
import os
import resource
import runpy
import sys
import time
import traceback
import zipfile
from pathlib import Path

from fcverse.core.atomic import remove_drafts, replacing
from fcverse.core.errors import Infeasible, InputError
from fcverse.core.folders import script_file
from fcverse.engine.plans import StoredPlan, result_path
from fcverse.engine.results import FORMAT, Damaged, Writer
from fcverse.engine.state import FAILED, opening_line
from fcverse.engine.task import Task

PACKAGES = (
    "fcverse",
    "matplotlib",
    "nibabel",
    "nilearn",
    "numba",
    "numpy",
    "pandas",
    "pingouin",
    "pywt",
    "scipy",
    "sklearn",
)


def perform(task: Task) -> None:
    """Write the job's result: what its script computes, or the reason why it is skipped."""
    path = result_path(task.root, task.job.name)
    remove_drafts(path)
    try:
        _write(task, path, reason=_inherited_reason(task))
    except Infeasible as reason:
        _write(task, path, reason=str(reason))


def _inherited_reason(task: Task) -> str:
    for role in () if task.job.gathers else task.job.needs:
        with task.open(role) as needed:
            if needed.skipped:
                return needed.stamp["reason"]
    return ""


def _write(task: Task, path: Path, reason: str) -> None:
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        out = Writer(archive)
        if reason:
            print(f"Skipped: {reason}")
        else:
            runpy.run_path(str(script_file(task.job.stage)))["run"](task, out)
        stamp = {
            "format": FORMAT,
            "job": task.job.name,
            "key": task.job.key,
            "status": "skipped" if reason else "ok",
            "reason": reason,
            "partial": task.partial,
            "spec": task.job.spec,
            "needs": {} if task.job.gathers else task.job.needs,
            "versions": _versions(),
            "cpu_seconds": time.process_time(),
            "memory_mb": _peak_memory_mb(),
        }
        out.note("stamp", stamp)


def _versions() -> dict[str, str]:
    """Of the packages that this job really loaded."""
    loaded = {name: sys.modules[name].__version__ for name in PACKAGES if name in sys.modules}
    return {"python": sys.version.split()[0], **loaded}


def _peak_memory_mb() -> float:
    # Linux reports kB, macOS bytes.
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main(root: str, plan_file: str, name: str, *flags: str) -> int:
    plan = StoredPlan(Path(plan_file))
    task = Task(Path(root), plan, plan.job(name), partial="--partial" in flags)
    print(opening_line(task.job), f"process {os.getpid()} on {os.uname().nodename}", flush=True)
    try:
        perform(task)
    except InputError as error:
        print(f"{FAILED}{error}")
    except Damaged as error:
        error.path.unlink(missing_ok=True)
        print(f"{FAILED}{error}")
    except Exception as error:
        traceback.print_exc(file=sys.stdout)
        print(f"{FAILED}{type(error).__name__}: {error}")
    else:
        print("DONE")
        return 0
    return 1


if __name__ == "__main__":
    # Collecting garbage during numba's import, and taking it apart at exit, would be 40% of a small job's time.
    gc.set_threshold(100_000)
    code = main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(code)
