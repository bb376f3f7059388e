"""A study's results, read from its folder alone. No raw data are needed, and no function of a user's is run."""

import json
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from fcverse.core.errors import InputError, suggest
from fcverse.engine.results import FORMAT, Result, open_result
from fcverse.pipeline.records import IDENTITY
from fcverse.results import values
from fcverse.results.cell import CellResults
from fcverse.results.reading import columns_of, read_described, read_tsv

if TYPE_CHECKING:
    import altair as alt

T = TypeVar("T")
DESCRIBED = ("participants", "scan_columns", "parcels")
"""The tables that hold the user's own columns."""
KEYS = "tables/.keys.json"
"""The key of each result from which the tables were made."""
LAST_COMPLETE = "tables/last_complete"
"""After a run that failed in part, the tables of the last one that did not."""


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


class StudyResults:
    """The tables, cells and figures of one study. docs/notebook.md shows them in use."""

    def __init__(self, folder: Path, provenance: Mapping[str, Any]) -> None:
        self.folder, self.provenance = folder, provenance
        self.config: Mapping[str, Any] = provenance["config"]
        self.name: str = self.config["name"]
        self.simulated = bool(self.config.get("simulate"))
        found = provenance["files"] if "files" in provenance else sorted(folder.glob("tables/*.tsv"))
        paths = (folder / path for path in found)
        self.files = {path.name.partition(".")[0]: path for path in paths if ".tsv" in path.suffixes}
        """The file of each table, by the table's name."""
        self.described: dict[str, pd.DataFrame] = {}
        """Stands in for the tables of the user's own columns, which format 1 lacks."""
        self._derived: dict[object, Any] = {}

    def __repr__(self) -> str:
        return f"<results of {self.name}: {len(self.cells):,} cells, {len(self.tables)} tables>"

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return sorted(self.files)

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

    def rows(self, name: str, only: Collection[str] | None = None, most: int | None = None) -> pd.DataFrame:
        """As `table`, but empty if the study has no such table. `only` chooses columns, which are then all there."""
        if name in self.described:
            return self.described[name]
        if name not in self.files:
            return pd.DataFrame(columns=list(only or ()))
        try:
            path = self.files[name]
            found = read_described(path) if name in DESCRIBED else read_tsv(path, self.axes, only, most)
        except (OSError, EOFError, ValueError) as error:
            raise InputError(f"{self.files[name]} is gone or damaged. Run the study again to write it.") from error
        return found if only is None else found.reindex(columns=list(only))

    def notes_on(self, *tables: str) -> list[str]:
        """Why these tables have no rows, or lack some."""
        notes = self.derived(_notes)
        return list(notes.note[notes.table.isin(tables)].unique())

    @cached_property
    def axes(self) -> list[str]:
        """The axes that this study has, in order, of which `metric` is the last."""
        columns = columns_of(self.files["cells"]) if "cells" in self.files else []
        return columns[: columns.index("metric") + 1] if columns else []

    @cached_property
    def cells(self) -> pd.DataFrame:
        """cells.tsv."""
        if "cells" not in self.files:
            return pd.DataFrame(columns=["metric", "cell", "status", "reason", "same_as", "target"])
        cells = self.rows("cells")
        if "cell" not in cells:
            cells["cell"] = values.joined_levels(cells[self.axes], "/")
        return cells

    @cached_property
    def metrics(self) -> dict[str, str]:
        """The level of the metric axis, such as `global`, that holds each metric. `edges` comes first."""
        return {metric: level for level, found in self._measured.items() for metric in found}

    @cached_property
    def nodal_metrics(self) -> list[str]:
        return [metric for found in self._measured.values() for metric, nodal in found.items() if nodal]

    def cell(self, name: str) -> CellResults:
        """A cell by its id or its target. One that was skipped, or failed, raises an error that gives the reason."""
        wanted = "/".join(level.strip() for level in name.split("/"))
        place = self._places.get(wanted, self._places.get(f"{wanted}/edges"))
        if place is None:
            pipeline, _, metric = wanted.rpartition("/")
            place = self._places.get(f"{pipeline}/{self.metrics.get(metric)}")
        if place is None:
            raise InputError(f"{name!r} is not a cell of {self.name}. {suggest(wanted, self.cells.cell)}")
        row = self.cells.iloc[place]
        if row.status != "ok":
            fate = {"skipped": "was skipped", "failed": "failed"}.get(row.status, "has not run")
            raise InputError(
                f"{row.cell} {fate}, so it has no results" + (f": {row.reason}" if pd.notna(row.reason) else ".")
            )
        return CellResults(self, row)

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

    def with_participants(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Any table that identifies scans, with the user's own columns. A name that is taken gets `_own` added."""
        scans, people = self.derived(_scan_columns), self.derived(_participants)
        if len(scans) and rows.run.isna().all():
            scans = _over_runs(scans)
        for own, on in (
            (scans, list(IDENTITY)),
            (people.drop(columns=scans.columns[len(IDENTITY) :], errors="ignore"), ["subject"]),
        ):
            if len(own):
                rows = rows.merge(own.astype(dict.fromkeys(on, "str")), "left", on, suffixes=("", "_own"))
        return rows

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

    def derived(self, make: Callable[["StudyResults"], T]) -> T:
        """What `make` gives for this study, computed once."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return self._derived[make]

    def result(self, job: str) -> Result:
        """A job's result, if it is the one from which the tables were made."""
        try:
            found = open_result(self.folder / f"{job}.npz")
        except FileNotFoundError:
            raise InputError(f"{self.folder / job}.npz is not there. Run the study again to make it.") from None
        if self._keys.get(job, found.stamp["key"]) != found.stamp["key"]:
            with found:
                raise InputError(f"{found.path} is of a later run than the tables. Run the study again to the end.")
        return found

    @cached_property
    def _keys(self) -> dict[str, str]:
        with suppress(FileNotFoundError):
            return json.loads((self.folder / KEYS).read_bytes())
        return {}

    @cached_property
    def _places(self) -> dict[str, int]:
        """Of cells that are equal by construction, and so share a target, the first stands for it."""
        targets = dict(reversed(list(zip(self.cells.target, self.cells.index, strict=True))))
        return targets | dict(zip(self.cells.cell, self.cells.index, strict=True))

    @cached_property
    def _measured(self) -> dict[str, dict[str, bool]]:
        """For each level, its metrics and whether each is nodal. A level with no result stands for itself."""
        found = {level: {level: False} for level in self.cells.metric.unique()}
        for _, row in self.cells.query("status == 'ok' and metric != 'edges'").drop_duplicates("metric").iterrows():
            found[row.metric] = {name: each.ndim == 2 for name, each in CellResults(self, row).measured.items()}
        return found


def _notes(study: StudyResults) -> pd.DataFrame:
    return study.rows("notes", ["table", "note"])


def _participants(study: StudyResults) -> pd.DataFrame:
    return study.rows("participants")


def _scan_columns(study: StudyResults) -> pd.DataFrame:
    return study.rows("scan_columns")


def _over_runs(scans: pd.DataFrame) -> pd.DataFrame:
    """For matrices that are the mean of a session's runs: the mean of a number, and the first of a category."""
    how = {name: "mean" if scans[name].dtype.kind in "if" else "first" for name in scans if name not in IDENTITY}
    return scans.groupby(list(IDENTITY[:-1]), dropna=False, as_index=False).agg(how | {"run": lambda _: None})[
        scans.columns
    ]
