"""`open_study`: a study's tables, cells and figures. docs/notebook.md shows them in use."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fcverse.core.errors import InputError, suggest
from fcverse.engine.results import FORMAT
from fcverse.results import values
from fcverse.results.cell import CellResults, find_cell
from fcverse.results.folder import ResultsFolder

if TYPE_CHECKING:
    import altair as alt


def open_study(folder: str | Path) -> "StudyResults":
    """Open `results/<name>`, wherever it has been moved, and whichever release wrote it."""
    folder = Path(folder).expanduser()
    try:
        provenance = json.loads((folder / "provenance.json").read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        near = sorted(path.parent for depth in ("*", "results/*") for path in folder.glob(f"{depth}/provenance.json"))
        fix = f"Did you mean {near[0]}?" if near else "Name the folder results/<name> of a study that has run."
        raise InputError(f"{folder} holds no study's results, as it has no provenance.json. {fix}") from None
    except ValueError:
        raise InputError(f"{folder / 'provenance.json'} is damaged. Run the study again.") from None
    if provenance["format"] > FORMAT:
        raise InputError(f"{folder} has format {provenance['format']}, and this fcverse reads {FORMAT}. Upgrade it.")
    return StudyResults(folder.absolute(), provenance)


class StudyResults(ResultsFolder):
    """It needs no raw data, and runs no function of a user's. Altair is imported only for a figure."""

    def table(self, name: str) -> pd.DataFrame:
        """A table by its name, such as "icc". Identifiers and levels are text, and n/a is missing."""
        name = name.removesuffix(".gz").removesuffix(".tsv")
        if name == "cells" and name in self.files:
            return self.cells.copy()
        if name == "values" and name not in self.files:
            return values.joined(values.scan_values(self), self.axes)
        if name not in self.files:
            why = "; ".join(self.notes_on(name))
            raise InputError(
                f"{self.name} has no table {name!r}" + (f": {why}." if why else f". {suggest(name, self.files)}")
            )
        return self.rows(name)

    def cell(self, name: str) -> CellResults:
        """A cell by its id or its target. One that was skipped, or failed, raises an error that gives the reason."""
        return find_cell(self, name)

    def recommended(self, metric: str | None = None, parcellation: str | None = None) -> CellResults:
        """The cell that the verdict names for a metric; by default, for the study's headline."""
        rows = self.table("recommendation")
        for column, wanted in (("metric", metric), ("parcellation", parcellation)):
            if wanted is not None and not (rows[column] == wanted).any():
                known = rows[column].dropna()
                raise InputError(f"No recommendation has the {column} {wanted!r}. {suggest(wanted, known)}")
            if wanted is not None:
                rows = rows[rows[column] == wanted]
        row = rows.sort_values("main", ascending=False, kind="stable").iloc[0]
        if pd.isna(row.cell):
            example = self.cells.cell[self.cells.status == "ok"].head(1)
            raise InputError(f"{row.text} {row.doubt}" + "".join(f" Name a cell, such as {one}" for one in example))
        return self.cell(row.cell)

    def values(self, **levels: str | Collection[str]) -> pd.DataFrame:
        """A row per scan, graph cell and global metric, with the columns of the participants and scans tables.

        Keywords choose rows, as in `metric="clustering"` or `denoise=["gsr", "36p"]`.
        """
        return self.with_participants(values.joined(values.scan_values(self, **levels), self.axes))

    @property
    def figures(self) -> list[str]:
        """The names that `plot` takes."""
        from fcverse.results.figures import FIGURES

        return [name for name, figure in FIGURES.items() if figure.views(self)]

    def plot(self, name: str, **choices: str) -> "alt.TopLevelMixin":
        """A figure of the report as an Altair chart. Keywords stand for its menus, as in `metric="clustering"`."""
        from fcverse.results.figures import named

        return named(name).chart(self, choices)

    def glass_brain(self, name: str = "brain", **choices: str) -> Any:
        """The figure "brain", "hypothesis_nodes" or "connectome" drawn by nilearn, whose display it returns."""
        from fcverse.results.figures import named
        from fcverse.results.figures.brain import glass_brain

        return glass_brain(self, named(name), choices)
