"""Answers those of Snakemake's options that would go by dates and by its own records, where fcverse goes by keys."""

import sys
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from fcverse.engine.audit import CHANGED
from fcverse.engine.jobs import Job, result_path
from fcverse.engine.results import Damaged, Result
from fcverse.pipeline.plan import Plan

LISTED = 200
CHANGES = {"code": CHANGED.code, "params": CHANGED.options, "input": CHANGED.files}

DESCRIBING = {
    *("--dag", "--rulegraph", "--filegraph", "--d3dag", "--summary", "-S", "--detailed-summary", "-D", "--report"),
    *("--lint", "--print-compilation", "-l", "--lt", "--lc", "--li", "--lp", "--lu"),
}


def forces_all() -> bool:
    """Snakemake has its own settings too late for the plan."""
    return not {"--forceall", "-F"}.isdisjoint(sys.argv[1:])


def deletes_all() -> bool:
    return "--delete-all-output" in sys.argv[1:]


def may_replace_current() -> bool:
    """Whether an option has Snakemake run jobs although their results are current."""
    return any(word.startswith(("--force", "-f", "-R")) for word in sys.argv[1:])


def only_describes() -> bool:
    """Whether the command runs no job and deletes nothing, so that it may be given during a run."""
    options = {word.partition("=")[0] for word in sys.argv[1:]}
    if "--report-after-run" in options:
        return False
    return not options.isdisjoint(DESCRIBING) or any(option.startswith("--list") for option in options)


def answer_flags(plan: Plan, pending: Mapping[str, str], dry: bool) -> None:
    words = [part for word in sys.argv[1:] for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if {"--touch", "-t"} & set(words):
        sys.exit(
            "--touch has nothing to do here: a result is current by the content of its data, options and code, and "
            "never by its date. A study that was moved, copied or touched is still current. See --dry-run."
        )
    kinds = [kind for flag, kind in pairwise(words) if flag in ("--list-changes", "--lc")]
    kinds += [kind for kind in CHANGES if f"--list-{kind}-changes" in words]
    if kinds:
        wanted = {CHANGES.get(kind) for kind in kinds}
        print(*(f"{result_path(plan.root, name)}\n" for name, why in pending.items() if why in wanted), sep="", end="")
        sys.exit(0)
    if deletes_all() and not dry:
        for job in plan.jobs.values():
            _delete_published(plan, job)


def _delete_published(plan: Plan, job: Job) -> None:
    """Snakemake deletes the results and the main tables. It does not know of the other files that jobs wrote."""
    try:
        with Result(result_path(plan.root, job.name)) as result:
            for path in result.stamp.get("published", ()):
                if (file := (plan.root / path).resolve()).is_relative_to(plan.root.resolve()):
                    file.unlink(missing_ok=True)
    except (OSError, Damaged):
        return


def describe_pending(jobs: Mapping[str, Job], pending: Mapping[str, str], bundles: int) -> str:
    """For a dry run, in which Snakemake itself can list only bundles."""
    if len(pending) <= LISTED:
        lines = [f"  {name}: {pending[name]}" for name in jobs if name in pending]
    else:
        counts = Counter((job.stage, pending[name]) for name, job in jobs.items() if name in pending)
        lines = [f"  {count:,} of stage {stage}: {why}" for (stage, why), count in counts.items()]
    return "\n".join([f"To run: {len(pending):,} of {len(jobs):,} jobs, in {bundles:,} bundle(s).", *lines])
