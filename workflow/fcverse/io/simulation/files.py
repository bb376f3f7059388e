"""The tables and the label that every simulated folder holds."""

from pathlib import Path

import pandas as pd


def write_table(path: Path, table: pd.DataFrame) -> None:
    table.to_csv(path, sep="\t", index=False, lineterminator="\n")


def label_as_simulated(folder: Path, recipe: str) -> None:
    """Leave a note, so that nobody takes these files for measurements."""
    note = f"SIMULATED DATA. No person was scanned; fcverse made every number in this folder.\n\n{recipe}\n"
    (folder / "SIMULATED.txt").write_text(note, encoding="utf-8")
