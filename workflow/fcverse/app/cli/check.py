"""Check a study, count its cells and estimate its cost. Nothing is run."""

import argparse
from collections import defaultdict

from fcverse.app.cli.studies import add_study_argument, planned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from fcverse.pipeline.costs import SCHEDULING_SECONDS, Cost, estimate

    study, plan = planned(arguments.study)
    print(f"{study.config.name}: no problems found.")
    for notice in plan.notices:
        print(f"Note: {notice}")
    if multiverse := study.multiverse:
        rows = multiverse.cohort.rows
        print(
            f"{len({row.id for row in rows}):,} scans of {len({row.identity['subject'] for row in rows}):,} subjects."
        )
        matrices = sum(cell.place["metric"] == "edges" for cell in plan.cells)
        equal = sum(bool(cell.same_as) for cell in plan.cells)
        print(
            f"{len(plan.cells):,} cells: {matrices:,} FC and {len(plan.cells) - matrices:,} graph; "
            f"{equal:,} equal another."
        )
    stages = defaultdict[str, list[Cost]](list)
    for job in plan.jobs.values():
        cost = estimate(job)
        stages[job.stage].append(cost._replace(seconds=cost.seconds + SCHEDULING_SECONDS))
    stages["total"] = [cost for costs in stages.values() for cost in costs]
    print(f"\n{'stage':<16}{'jobs':>8}{'core-hours':>12}{'largest job, GB':>17}{'disk, GB':>10}")
    for stage, costs in stages.items():
        seconds, memory, disk = zip(*costs, strict=True)
        print(
            f"{stage:<16}{len(costs):>8,}{sum(seconds) / 3600:>12.4f}{max(memory) / 1e3:>17.2f}{sum(disk) / 1e3:>10.3f}"
        )
    print("\nThese are estimates for a run from scratch on a recent server core, if no cell is skipped.")
    return 0
