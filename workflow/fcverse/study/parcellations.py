"""Each parcellation of a study: the rows of the scan table that serve it, and its parcels."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fcverse.core.errors import InputError, some, suggest
from fcverse.core.problems import Problems
from fcverse.io.atlases.labels import is_background, outdated_names, read_label_file
from fcverse.io.atlases.layout import AtlasPart
from fcverse.io.atlases.spaces import Image
from fcverse.io.fc_matrices import SuppliedFC, read_fc
from fcverse.io.parcel_tables import AXES
from fcverse.io.series import OtherAtlas, Series, SeriesFormat, Unoriented
from fcverse.io.stacks import forget_stack
from fcverse.io.tables import Table
from fcverse.methods.signals.layout import order_fit
from fcverse.methods.signals.missing import blank_frames
from fcverse.study.cohort import Cohort, ScanRow
from fcverse.study.columns import one_spelling
from fcverse.study.config import Parcellation
from fcverse.study.files import StudyFiles

MAX_PARCELS = 5_000
SAMPLE = 12
"""The most files that are read to settle what the first leaves open."""


@dataclass(frozen=True)
class ParcelSet:
    """A parcellation as a study uses it."""

    rows: list[ScanRow]
    table: dict[str, list[Any]]
    """Columns with a value for each column of the series, before `keep`; empty if the study gives no table."""
    kept: list[int]
    frames: int
    """Of the first scan, as a guide to the size of jobs."""
    atlas: list[AtlasPart]
    min_coverage: float
    format: SeriesFormat = field(default_factory=SeriesFormat)
    """With no table, the first file gives the number of parcels and, if it has a header, their names."""
    notes: list[str] = field(default_factory=list)

    @property
    def space_notes(self) -> list[str]:
        """Where the atlas and the images lie in different templates."""
        return list(dict.fromkeys(note for part in self.atlas for note in part.notes))

    @property
    def count(self) -> int | None:
        return len(next(iter(self.table.values()))) if self.table else None

    def texts(self, column: str) -> list[str] | None:
        return ["" if value is None else str(value) for value in self.table[column]] if column in self.table else None

    def attributes(self) -> dict[str, list[Any]]:
        """What is known of the kept parcels, beside their names."""
        return {column: [values[index] for index in self.kept] for column, values in self.table.items()}


def read_parcellation(
    name: str,
    chosen: Parcellation,
    cohort: Cohort,
    files: StudyFiles,
    simulated: tuple[Table, int] | None,
    problems: Problems,
) -> ParcelSet:
    """`simulated` is the parcel table and frame count of a cohort whose files are yet to be made.

    A fault in a scan's file goes to `problems`, and the rest is still read. One in the parcellation is raised.
    """
    rows = _serving(chosen.source or name, cohort)
    kind, atlas, table, notes = rows[0].kind, list[AtlasPart](), pd.DataFrame(), list[str]()
    if chosen.atlas and chosen.parcels:
        raise InputError("give `atlas` or `parcels`, not both. An atlas can have a label table of its own.")
    if chosen.atlas:
        from fcverse.io.atlases.resolve import atlas_parcels, resolve_atlas  # nibabel is slow to import

        images = [Image(row.path, row.identity["subject"], row.space) for row in rows if row.is_image]
        for source in chosen.atlas:
            folder = files.folder_of((source.path or [""])[0])
            atlas += resolve_atlas([source], folder, "series" if kind == "matrix" else kind, images)
        table = atlas_parcels(atlas).astype(object)
    elif rows[0].is_image:
        raise InputError(f"its scans are images, such as {rows[0].path.name}, so it needs an `atlas`.")
    elif simulated:
        table = pd.DataFrame(simulated[0].cells).astype(dict.fromkeys(AXES, float))
    elif chosen.parcels:
        table = read_label_file(files.locate(chosen.parcels))
        texts = [column for column in table.columns if column not in ("name", *AXES) and table[column].dtype == object]
        table = table.assign(**{column: one_spelling(table[column].fillna("").tolist()) for column in texts})
    if len(table) > MAX_PARCELS:
        raise InputError(f"it has {len(table):,} parcels; the limit is {MAX_PARCELS:,}.")

    present = [] if simulated else _spread_over(rows)
    form, frames = _format(table, chosen), simulated[1] if simulated else 1
    first = None
    if present and not rows[0].is_image:
        first = _first_sound_file(table, chosen, present, problems)
    elif present:
        from fcverse.io.headers import read_header

        with problems.caught():
            frames = read_header(present[0].path).frames
    if first:
        if len(first.table) < len(table):
            notes.append(f"the first row of its table, {table['name'].iloc[0]!r}, is no parcel of the series.")
        table, form = _fit_to_files(first, chosen, notes)
        frames = len(first.content.values) if kind == "series" else present[0].frames or 1
    forget_stack()
    notes += outdated_names(form.names or [])
    if (count := form.count or 2) > MAX_PARCELS:
        raise InputError(f"{rows[0].path} has {count:,} parcels; the limit is {MAX_PARCELS:,}.")
    columns = {str(name): [None if pd.isna(cell) else cell for cell in cells] for name, cells in table.items()}
    return ParcelSet(rows, columns, _kept(columns, count, chosen.keep), frames, atlas, chosen.min_coverage, form, notes)


def read_row(row: ScanRow, form: SeriesFormat) -> Series | SuppliedFC:
    if row.estimator:
        return read_fc(row.path, form, row.scale, row.variable, row.storage)
    return form.read(row.path, row.variable)


def _serving(source: str, cohort: Cohort) -> list[ScanRow]:
    rows = [row for row in cohort.rows if row.parcellation.casefold() in ("", source.casefold())]
    if not rows:
        named = sorted({row.parcellation for row in cohort.rows})
        raise InputError(
            f"no row of {cohort.scans.path.name} has parcellation {source!r}; set `source` to the rows that serve it. "
            + suggest(source, named)
        )
    sources = Counter(key[:-1] for key in {(row.id, row.variant, row.estimator, row.parcellation) for row in rows})
    if twice := sorted(scan for (scan, *_), count in sources.items() if count > 1):
        raise InputError(f"{twice[0]} has a row for {source!r} and a row for every parcellation. Keep one.")
    if other := next((row for row in rows if row.kind != rows[0].kind), None):
        raise InputError(
            f"its scans mix {rows[0].path.name} and {other.path.name}. "
            "Use one kind: volumes, CIFTI, surface files, series or matrices."
        )
    return rows


def _spread_over(rows: list[ScanRow]) -> list[ScanRow]:
    """A few rows whose files can be read, from all over the cohort, the first one first."""
    readable = [row for row in rows if row.is_readable]
    return readable[:: -(-len(readable) // SAMPLE) or 1]


def _format(table: pd.DataFrame, chosen: Parcellation) -> SeriesFormat:
    names, labels = (list(map(str, table[column])) if column in table else None for column in ("name", "index"))
    return SeriesFormat(len(table) or None, names, labels, chosen.frames_in, _cifti_names(table, names))


def _cifti_names(table: pd.DataFrame, names: list[str] | None) -> list[str] | None:
    """XCP-D's CIFTI files name parcels by one of these columns, and by `name` where it is empty."""
    for column in ("cifti_label", "label_7network"):
        if names and column in table:
            return [str(own) or name for own, name in zip(table[column].fillna(""), names, strict=True)]
    return None


class _FirstFile(NamedTuple):
    content: Series | SuppliedFC
    table: pd.DataFrame
    """The parcel table, less a row for the background that the file lacks."""
    sample: list[ScanRow]
    """Its row, and those of further files to read in doubt."""


def _first_sound_file(
    table: pd.DataFrame, chosen: Parcellation, sample: list[ScanRow], problems: Problems
) -> _FirstFile | None:
    """Only the first file's fault is reported, as it stops the study. `check` goes on to report every file's."""
    for start in range(len(sample)):
        with problems.caught() if start == 0 else suppress(InputError):
            return _read_first(table, chosen, sample[start:])
    return None


def _read_first(table: pd.DataFrame, chosen: Parcellation, sample: list[ScanRow]) -> _FirstFile:
    form = _format(table, chosen)
    try:
        return _FirstFile(read_row(sample[0], form), table, sample)
    except Unoriented:
        if form.count or not (count := _shared_side(form, sample)):
            raise
        return _FirstFile(read_row(sample[0], replace(form, count=count)), table, sample)
    except OtherAtlas as error:
        if form.names and is_background(form.names[0]):
            with suppress(InputError):
                return _read_first(table[1:], chosen, sample)
        if form.names or form.labels or table.empty or {"network", "x"} & set(table):
            raise
        header = some(list(table.columns))
        hint = f"{chosen.parcels}: its first row, {header}, was read as its header; if it has none, add one."
        raise InputError(*error.problems, hint) from None


def _fit_to_files(file: _FirstFile, chosen: Parcellation, notes: list[str]) -> tuple[pd.DataFrame, SeriesFormat]:
    """The table with a row for each column of the series. Further files are read only in doubt."""
    first, table, sample = file
    form = _format(table, chosen)
    if table.empty:
        return table, replace(form, count=first.values.shape[1], names=first.names)
    index = [int(label) for label in form.labels or ()] if chosen.parcels else []
    if index != sorted(index) and len(set(index)) == len(index):
        others = {row.path.suffix: row for row in sample[1:] if row.path.suffix != sample[0].path.suffix}
        if not (first.by_name and all(read_row(row, form).by_name for row in others.values())):
            ordered = table.iloc[np.argsort(index)]
            order = chosen.order or _order_shown([table, ordered], form, sample[:4], notes)
            table = ordered if order == "index" else table
    form = _format(table, chosen)
    return table, form if form.names or first.by_name else replace(form, names=first.names)


def _shared_side(form: SeriesFormat, sample: list[ScanRow]) -> int | None:
    """Scans differ in length but not in parcels, so a side that all files have, where they differ, is the parcels."""
    sides = []
    for row in sample:
        with suppress(InputError):
            try:
                return read_row(row, form).values.shape[1]
            except Unoriented as doubt:
                sides.append(set(doubt.shape))
    shared = set.intersection(*sides)
    return shared.pop() if len(shared) == 1 and any(len(own) == 1 or own != sides[0] for own in sides[1:]) else None


def _order_shown(tables: list[pd.DataFrame], form: SeriesFormat, sample: list[ScanRow], notes: list[str]) -> str:
    """Whether unnamed columns follow the table's rows or its index. Near parcels, and those of a network, correlate."""
    matrices = []
    for row in sample:
        if not (series := read_row(row, form)).by_name:
            with np.errstate(all="ignore"):
                values = series.values
                matrices.append(values if row.estimator else np.corrcoef(values[~blank_frames(values)].T))
    fc = np.ma.masked_invalid(matrices or [np.eye(len(tables[0]))]).mean(axis=0).filled(np.nan)
    fits = {
        order: order_fit(
            fc,
            table["network"].to_numpy(str) if "network" in table else None,
            table[list(AXES)].to_numpy(float) if "x" in table else None,
        )
        for order, table in zip(("rows", "index"), tables, strict=True)
    }
    worse, better = sorted(fits, key=fits.__getitem__)
    if fits[better] > 1.5 * max(fits[worse], 0) + 0.05 + 4 / len(fc):
        notes.append(
            f"its table is not sorted by `index`, and the series follow its {better}: FC fits networks or centroids "
            f"with r = {fits[better]:.2f} in that order, and {fits[worse]:.2f} in the other."
        )
        return better
    raise InputError(
        f"its table is not sorted by `index` ({some(form.labels or [])}), and {sample[0].path.name} does not name its "
        "parcels. Add `order: index` if its columns go by rising index, as most tools write them, or `order: rows` if "
        "they follow the table's rows."
    )


def _kept(table: dict[str, list[Any]], count: int, keep: dict[str, list[str]]) -> list[int]:
    kept = list(range(count))
    for column, wanted in keep.items():
        if column.casefold() not in table:
            raise InputError(f"keep: the parcels have no column {column!r}. {suggest(column, table)}")
        texts = [str(value) for value in table[column.casefold()]]
        folded = [text.casefold() for text in texts]
        for value in wanted:
            if value.casefold() not in folded:
                raise InputError(f"keep: no parcel has {column} {value!r}. {suggest(value, dict.fromkeys(texts))}")
        choice = set(map(str.casefold, wanted))
        kept = [index for index in kept if folded[index] in choice]
    if len(kept) < 2:
        raise InputError(f"it has {len(kept)} parcels, and connectivity needs at least 2.")
    return kept
