"""Start a study from the output of fMRIPrep, HCP, XCP-D, HALFpipe or giga_connectome.

Writes study.yaml and scans.tsv, ready to run, and says what was found and what was passed over. Overwrites nothing.
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER", help="several for HCP's retest tree or runs of XCP-D")
    add("--out", type=Path, default=Path(), help="where to write the study (default: here)")
    add("--atlas", action="append", default=[], help="a named atlas or a file, for images; may be repeated")
    add("--task", action="append", default=[], help="a task to take, or 'all'; may be repeated (default: rest)")
    add("--space", help="the space to take scans from (default: the standard space with most scans)")
    add("--tr", type=float, help="seconds between frames, for scans whose sidecar does not say")


def run(arguments: argparse.Namespace) -> int:
    from fcverse.io.derivatives.init import init_study

    print(init_study(arguments.folders, arguments.out, arguments.atlas, arguments.task, arguments.space, arguments.tr))
    return 0
