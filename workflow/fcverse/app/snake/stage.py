"""The parts of a rule, which all follow from the pattern of its jobs' names."""

import math
import sys
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cache, partial
from inspect import signature
from pathlib import Path
from typing import Any

from snakemake.io import ancient, temp

from fcverse.app.snake.processes import STATE
from fcverse.core.source import PACKAGE
from fcverse.engine.plans import Job, StoredPlan, digest, log_path, result_path
from fcverse.pipeline.costs import estimate

SNAKEMAKE_MB = 500
"""A cluster job also holds two Snakemake processes."""


def _for_snakemake(method: Callable[..., Any]) -> property:
    """The method as a plain function whose signature is worked out once. Snakemake asks for it at every call."""

    def bind(stage: "Stage") -> Callable[..., Any]:
        def function(*given: Any, **named: Any) -> Any:
            return method(stage, *given, **named)

        vars(function)["__signature__"] = signature(partial(method, stage))
        return function

    return property(bind)


@dataclass(frozen=True)
class Stage:
    """The methods are the functions of wildcards that Snakemake calls for each job."""

    pattern: str
    root: Path
    plan: StoredPlan
    mark: Path
    """A folder that is newer than every unsound result."""
    unsound: Container[str]
    conda: bool
    light: bool
    """All its jobs are too small to be worth a place in a cluster's queue."""
    dropped: bool

    @property
    def output(self) -> Any:
        path = str(result_path(self.root, self.pattern)).replace("}", ",[^/]+}")
        return temp(path) if self.dropped else path

    @property
    def log(self) -> str:
        return str(log_path(self.root, self.pattern))

    @_for_snakemake
    def inputs(self, wildcards: Any) -> list[Any]:
        """The results that the job reads, and the mark, which is ancient to all but the jobs with an unsound result.

        So Snakemake recomputes exactly those, even without its own metadata, and nothing has to be deleted first.
        The user's files count through the job's key alone: Snakemake would read braces in their paths as wildcards,
        and refuse one that is dated in the future.
        """
        job, mark = self._job(wildcards), str(self.mark)
        needs = [str(result_path(self.root, name)) for name in dict.fromkeys(job.needs.values())]
        return [*needs, mark if job.name in self.unsound else ancient(mark)]

    @_for_snakemake
    def command(self, wildcards: Any, output: Any) -> list[str]:
        """Taking `output` keeps this out of Snakemake's rerun triggers, so a reinstall recomputes nothing."""
        python = ["env", f"PYTHONPATH={_library_alone()}", "python"] if self.conda else [sys.executable]
        return [
            *python,
            "-P",
            "-m",
            "fcverse.engine.job",
            str(self.root),
            str(self.plan.path),
            self._job(wildcards).name,
        ]

    @_for_snakemake
    def memory(self, wildcards: Any, attempt: int) -> int:
        return math.ceil(SNAKEMAKE_MB + 1.5 * estimate(self._job(wildcards)).memory_mb) * 2 ** (attempt - 1)

    @_for_snakemake
    def minutes(self, wildcards: Any, attempt: int) -> int:
        return math.ceil(10 + 5 * estimate(self._job(wildcards)).seconds / 60) * 2 ** (attempt - 1)

    def _job(self, wildcards: Any) -> Job:
        name = self.pattern.format(**dict(wildcards.items()))
        try:
            return self.plan.job(name)
        except KeyError:
            raise SystemExit(
                f"{result_path(self.root, name)} is not part of this study. cells.tsv lists its targets."
            ) from None


@cache
def _library_alone() -> Path:
    """A folder that holds fcverse and nothing else, so that a conda job sees none of the host's packages."""
    folder = (STATE / "library" / digest(str(PACKAGE))).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "fcverse").is_symlink():
        (folder / "fcverse").symlink_to(PACKAGE.resolve())
    return folder
