"""Start a study from the output of fMRIPrep, nibabies, HCP, XCP-D, HALFpipe or giga_connectome, or from plain files.

Writes study.yaml and scans.tsv, ready to run, and says what was found and what was passed over. Overwrites nothing.
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER", help="several for HCP's retest tree or runs of XCP-D")
    add("--out", type=Path, default=Path(), help="where to write the study (default: here)")
    add("--name", help="the study's name (default: after its folder)")
    add(
        "--pattern",
        action="append",
        default=[],
        help='where plain files lie in FOLDER, such as "{subject}/series_{session}.csv"; any scan column can be a '
        'field. Repeat it for files that go with each scan, as in "fd_path={subject}/fd_{session}.txt". One file '
        "with all subjects' matrices is given by its name alone",
    )
    add("--atlas", action="append", default=[], help="[PARCELLATION=]a named atlas, file or table; may be repeated")
    add("--task", action="append", default=[], help="a task to take, or 'all'; may be repeated (default: rest)")
    add("--space", help="the space to take scans from (default: the standard space with most scans)")
    add("--tr", type=float, help="seconds between frames, for scans whose sidecar does not say")
    add("--motion-format", type=str.lower, help="hcp, fsl, spm or afni: the tool that wrote a pattern's motion files")
    add("--matrix-scale", choices=["r", "z"], help="what the FC matrices that a pattern finds hold")
    add("--subjects", type=Path, help="for one file of all matrices: a list or table with a row for each, in order")
    add("--edge-order", choices=["rows", "columns"], help="how the upper triangle runs in a row of edges")


def run(arguments: argparse.Namespace) -> int:
    from fcverse.io.derivatives.init import init_study

    keys = ["atlas", "task", "space", "tr", "name", "pattern"]
    keys += ["motion_format", "matrix_scale", "subjects", "edge_order"]
    print(init_study(arguments.folders, arguments.out, **{key: getattr(arguments, key) for key in keys}))
    return 0
