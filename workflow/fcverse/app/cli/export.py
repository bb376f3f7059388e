"""Export the recommended cell, or a named one: a one-pipeline study, matrices, graphs, metrics and methods."""

import argparse
from pathlib import Path

from fcverse.app.cli.studies import add_study_argument, planned


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_argument(parser)
    parser.add_argument("--cell", metavar="ID", help="a `cell` of verdict.tsv, or a `target` of cells.tsv")
    parser.add_argument("--out", metavar="FOLDER", type=Path, help="a new or empty folder; by default <name>_export")


def run(arguments: argparse.Namespace) -> int:
    from fcverse.export.chosen import choose
    from fcverse.export.folder import export

    study, plan = planned(arguments.study)
    chosen, folder = choose(study, plan, arguments.cell), arguments.out or Path(f"{study.config.name}_export")
    written = export(chosen, folder)
    print(f"Exported {chosen.cell.id} to {folder}: {', '.join(written)}")
    return 0
