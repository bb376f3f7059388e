"""Read every file of a study, say what was understood, and estimate the cost. Nothing is run."""

import argparse

from fcverse.app.cli.studies import add_study_argument, planned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from fcverse.app.cli.costs import cost_table
    from fcverse.app.cli.understood import understood
    from fcverse.app.snake.folder import check_owner

    study, plan = planned(arguments.study)
    check_owner(study, plan)
    lines = understood(study, plan)
    print(f"{study.config.name}: no problems found.", *lines, cost_table(plan), sep="\n")
    return 0
