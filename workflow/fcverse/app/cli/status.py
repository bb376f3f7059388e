"""Say which cells are done, running, skipped and failed, and how to rerun the failures."""

import argparse
from collections import Counter

from fcverse.app.cli.studies import add_study_argument, planned

ORDER = ("done", "running", "pending", "skipped", "failed")
WORDS = {"ok": "done", "started": "running"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from fcverse.app.closing import failures
    from fcverse.app.snake.lock import is_running
    from fcverse.app.snake.queue import has_queued_jobs
    from fcverse.engine.state import state_of, statuses

    study, plan = planned(arguments.study)
    running = is_running(plan.root)
    orphaned = not running and has_queued_jobs(plan.root)
    live = running or orphaned
    status = statuses(plan.root, plan.jobs.__getitem__, live)
    states = [status(cell.job) for cell in plan.cells]
    counts = Counter(WORDS.get(state.status, state.status) for state in states)
    print(f"{study.config.name}: {len(states)} cells; {', '.join(f'{counts[word]} {word}' for word in ORDER)}.")
    for reason, count in Counter(state.reason for state in states if state.status == "skipped").most_common():
        print(f"Skipped ({count} cells): {reason}")
    if live:
        for job in plan.jobs.values():
            if state_of(plan.root, job).status == "started":
                print(f"Running: {job.name}")
    failed = failures(plan.root, plan.jobs.values(), study.rerun, live)
    current = not failed and status("tables").status == "ok"
    standing = f"{'a' if running else 'no'} run is under way."
    if orphaned:
        standing = "a run was cut off, and its jobs are still in SLURM's queue. Give its command again to carry on."
    print(*failed, f"The tables are {'up to date' if current else 'not final'}; {standing}", sep="\n")
    return int(bool(failed))
