"""Check a study, count its cells and estimate its cost. Nothing is run."""

import argparse

from fcverse.app.cli.studies import add_study_argument, planned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from fcverse.app.cli.costs import cost_table
    from fcverse.app.snake.folder import check_owner

    study, plan = planned(arguments.study)
    check_owner(study, plan)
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
    print(cost_table(plan))
    return 0
