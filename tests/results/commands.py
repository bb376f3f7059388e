"""`fcverse export` in this process."""

from argparse import ArgumentParser
from pathlib import Path

import pandas as pd

from fcverse.app.cli import export


def exported(*words, out="out", figures=False):
    export.add_arguments(parser := ArgumentParser())
    export.run(parser.parse_args([*map(str, words), f"--out={out}", *["--no-figures"] * (not figures)]))
    return Path(out)


def read(path):
    return pd.read_csv(path, sep="\t", dtype=dict.fromkeys(("subject", "session", "code"), str), na_values="n/a")
