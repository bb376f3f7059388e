"""Each parcellation of a study: the rows of the scan table that serve it, and its parcels."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from fcverse.core.errors import InputError, suggest
from fcverse.io.series import read_series
from fcverse.io.tables import Table, read_table
from fcverse.study.cohort import Cohort, ScanRow
from fcverse.study.columns import labels
from fcverse.study.config import Parcellation
from fcverse.study.files import StudyFiles

MAX_PARCELS = 5_000
AXES = ("x", "y", "z")


@dataclass(frozen=True)
class Parcels:
    rows: list[ScanRow]
    table: dict[str, list[Any]]
    """Columns with a value for each column of the series, before `keep`; empty if the study gives no table."""
    kept: list[int]
    frames: int
    """Of the first scan, as a guide to the size of jobs."""
    atlas: list[dict[str, Any]]
    min_coverage: float

    @property
    def count(self) -> int | None:
        return len(next(iter(self.table.values()))) if self.table else None

    def texts(self, column: str) -> list[str] | None:
        return ["" if value is None else str(value) for value in self.table[column]] if column in self.table else None

    def attributes(self) -> dict[str, list[Any]]:
        """What is known of the kept parcels, beside their names."""
        return {column: [values[index] for index in self.kept] for column, values in self.table.items()}


def read_parcellation(
    name: str, chosen: Parcellation, cohort: Cohort, files: StudyFiles, simulated: tuple[Table, int] | None
) -> Parcels:
    """`simulated` is the parcel table and frame count of a cohort whose files are yet to be made."""
    rows = _serving(chosen.source or name, cohort)
    kind, atlas, table = rows[0].kind, list[dict[str, Any]](), dict[str, list[Any]]()
    if chosen.atlas and chosen.parcels:
        raise InputError("give `atlas` or `parcels`, not both. An atlas can have a label table of its own.")
    if chosen.atlas:
        from fcverse.io.atlases.resolve import atlas_parcels, resolve_atlas  # nibabel is slow to import

        for source in chosen.atlas:
            atlas += resolve_atlas([source], files.folder_of((source.path or [""])[0]), kind)
        table = atlas_parcels(atlas)
    elif kind != "series":
        raise InputError(f"its scans are images, such as {rows[0].path.name}, so it needs an `atlas`.")
    elif simulated:
        table = _columns(simulated[0])
    elif chosen.parcels:
        table = _columns(read_table(files.locate(chosen.parcels), aliases={"label": "name", "labels": "name"}))
    draft = Parcels(rows, table, [], 0, atlas, chosen.min_coverage)
    if (draft.count or 0) > MAX_PARCELS:
        raise InputError(f"it has {draft.count:,} parcels; the limit is {MAX_PARCELS:,}.")
    frames, count = (simulated[1], len(simulated[0])) if simulated else _first_shape(draft)
    if count > MAX_PARCELS:
        raise InputError(f"{rows[0].path} has {count:,} parcels; the limit is {MAX_PARCELS:,}.")
    return Parcels(rows, table, _kept(table, count, chosen.keep), frames, atlas, chosen.min_coverage)


def _serving(source: str, cohort: Cohort) -> list[ScanRow]:
    rows = [row for row in cohort.rows if row.parcellation.casefold() in ("", source.casefold())]
    if not rows:
        named = sorted({row.parcellation for row in cohort.rows})
        raise InputError(
            f"no row of {cohort.scans.path.name} has parcellation {source!r}; set `source` to the rows that serve it. "
            + suggest(source, named)
        )
    counts = Counter((row.id, row.variant) for row in {(r.id, r.variant, r.parcellation): r for r in rows}.values())
    if twice := [scan for (scan, _), count in counts.items() if count > 1]:
        raise InputError(f"{twice[0]} has a row for {source!r} and a row for every parcellation. Keep one.")
    if other := next((row for row in rows if row.kind != rows[0].kind), None):
        raise InputError(
            f"its scans mix {rows[0].path.name} and {other.path.name}. Use one kind: NIfTI, CIFTI or series."
        )
    return rows


def _columns(table: Table) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {column: labels(table, column) for column in table.columns}
    if given := [axis for axis in AXES if axis in found]:
        if len(given) < len(AXES):
            raise InputError(f"{table.path} has {' and '.join(given)}, but a centroid needs x, y and z. Add the rest.")
        found |= {axis: [None if math.isnan(mm) else mm for mm in table.numbers(axis).tolist()] for axis in AXES}
    if "name" in found:
        found["name"] = table.text("name")
    return found


def _first_shape(parcels: Parcels) -> tuple[int, int]:
    """Frames and parcels of the first scan. Reading it now catches a table that does not fit, before any job."""
    first = next((row for row in parcels.rows if row.path.is_file()), None)
    if first is None:
        return 1, parcels.count or 3
    if first.kind != "series":
        from fcverse.io.headers import read_header

        return read_header(first.path).frames, parcels.count or 0
    series = read_series(
        first.path, parcels.count, parcels.texts("name"), first.variable or None, parcels.texts("index")
    )
    return series.values.shape[0], series.values.shape[1]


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
