"""Download the ABIDE study, or named atlases.

`fcverse fetch abide` makes a folder with a real public study, ready to run. `fcverse fetch schaefer200 gordon` puts
atlases in the cache, for machines with no network.
"""

import argparse
import sys
from pathlib import Path

from fcverse.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="abide, or the names of atlases")
    add = parser.add_argument_group("for abide", argument_default=argparse.SUPPRESS).add_argument
    add("--out", type=Path, help="the folder to make (default: abide)")
    add("--atlas", action="append", help="aal (default), cc200, cc400, dosenbach160, ez, ho or tt; may be repeated")
    add("--pipeline", help="cpac (default), ccs, dparsf or niak")
    add(
        "--variant", action="append", help="such as filt_global or nofilt_noglobal; may be repeated (default: all four)"
    )
    add("--site", action="append", help="such as NYU; may be repeated (default: all)")
    add("--subjects", type=int, help="take only the first so many")
    add("--all", dest="quality_checked", action="store_false", help="also take scans that ABIDE's raters failed")
    add("--url", help="the address of a mirror of the data set")


def run(arguments: argparse.Namespace) -> int:
    keys = ("out", "atlas", "pipeline", "variant", "site", "subjects", "quality_checked", "url")
    given = {key: value for key, value in vars(arguments).items() if key in keys}
    if [name.casefold() for name in arguments.names] == ["abide"]:
        from fcverse.io.derivatives.abide import fetch_abide

        print(fetch_abide(given.pop("out", Path("abide")), progress=lambda line: print(line, file=sys.stderr), **given))
        return 0
    if given or "abide" in arguments.names:
        raise InputError("fetch abide on its own; its options do not apply to atlases, which go to the cache.")
    from fcverse.io.atlases.resolve import fetch_atlas

    for name in arguments.names:
        print(fetch_atlas(name))
    return 0
