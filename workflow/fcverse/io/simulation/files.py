"""The tables and the label that every simulated folder holds."""

import csv
from pathlib import Path

from fcverse.core.arrays import Row


def write_rows(path: Path, rows: list[Row]) -> None:
    """A TSV with the columns of the first row."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def label_as_simulated(folder: Path, recipe: str) -> None:
    """Leave a note, so that nobody takes these files for measurements."""
    note = f"SIMULATED DATA. No person was scanned; fcverse made every number in this folder.\n\n{recipe}\n"
    (folder / "SIMULATED.txt").write_text(note, encoding="utf-8")
