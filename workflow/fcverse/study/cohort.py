"""The scan table and the participants table, checked and joined."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from os.path import expanduser
from pathlib import Path
from typing import Literal

import numpy as np

from fcverse.core.errors import InputError, suggest
from fcverse.core.problems import Problems
from fcverse.io.recordings import MOTION_FORMATS
from fcverse.io.rows import MISSING
from fcverse.io.subjects import bare, loose
from fcverse.io.tables import Table, read_table
from fcverse.study.columns import Value, labels
from fcverse.study.participants import SESSION_ALIASES, SUBJECT_ALIASES, Joined, join_table, read_participants

__all__ = ["Cohort", "ScanRow", "join_cohort", "read_participants", "read_scans"]

ACQUISITION = ("visit", "session", "task", "run")
RECORDING_FILES = ("confounds_path", "motion_path", "fd_path", "rms_path", "outliers_path")
SCAN_ALIASES = SUBJECT_ALIASES | SESSION_ALIASES | {"repetition_time": "tr", "repetitiontime": "tr"}
SCAN_ALIASES |= {
    name: name for name in (*RECORDING_FILES, "motion_format", "mask_path", "mean_fd", "mean_rms", "source_regressors")
}
TR_RANGE = (0.05, 10.0)
MAX_SCAN_ROWS = 200_000


@dataclass(frozen=True)
class ScanRow:
    """One row of the scan table. A scan has several when it comes in several parcellations or denoised variants."""

    index: int
    identity: dict[str, str]
    """Subject, visit, session, task and run; "" where the study has none."""
    parcellation: str
    variant: str
    path: Path
    tr: float
    recording: dict[str, str]
    """The motion and confound files, by column."""
    motion_format: str
    mask: str
    variable: str
    space: str = ""
    source_regressors: int = 0
    """How many regressors the tool that made the series has already removed."""

    @property
    def id(self) -> str:
        prefixes = {"subject": "sub", "session": "ses"}
        parts = {**self.identity, "subject": bare(self.identity["subject"])}
        return "_".join(f"{prefixes.get(key, key)}-{value}" for key, value in parts.items() if value)

    @property
    def kind(self) -> Literal["nifti", "cifti", "series"]:
        name = self.path.name.casefold()
        if name.endswith(".dtseries.nii"):
            return "cifti"
        return "nifti" if name.endswith((".nii", ".nii.gz")) and not name.endswith(".ptseries.nii") else "series"


@dataclass(frozen=True)
class Cohort:
    scans: Table
    rows: list[ScanRow]
    """Sorted by subject and acquisition, so that the order of the user's rows changes nothing."""
    participants: Table | None = None
    joined: list[Joined] = field(default_factory=list)
    """The tables of sessions and of participants. A column comes from the first table that has it, the scans first."""

    @property
    def tables(self) -> list[Table]:
        return [self.scans, *(one.table for one in self.joined)]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for table in self.tables for name in table.columns))

    @property
    def variants(self) -> list[str]:
        return sorted({row.variant for row in self.rows} - {""})

    @property
    def descriptions(self) -> dict[str, str]:
        """What the scan table says was done to each variant."""
        texts = self.scans.cells.get("denoise_description")
        return {row.variant: texts[row.index] for row in self.rows if texts and texts[row.index] not in ("", "n/a")}

    def column(self, name: str, read: Callable[[Table, str], Sequence[Value]]) -> list[Value]:
        """A value for each row of the scan table, by `ScanRow.index`, from that table or else from one joined to it."""
        if name.casefold() in self.scans.columns:
            return list(read(self.scans, name))
        for one in self.joined:
            if name.casefold() in one.table.columns:
                found = read(one.table, name)
                return [None if row is None else found[row] for row in one.rows]
        where = " or ".join(table.path.name for table in self.tables)
        raise InputError(f"{name!r} is not a column of {where}. {suggest(name, self.columns)}")

    def notes(self) -> list[str]:
        """What was unmatched, passed over or taken as missing in the tables, as far as they have been read."""
        return list(dict.fromkeys(note for table in self.tables for note in table.notes))

    unmatched = notes


def read_scans(path: Path) -> Table:
    return read_table(path, required=("subject", "path"), aliases=SCAN_ALIASES)


def join_cohort(
    scans: Table,
    participants: Table | None,
    default_tr: float | None,
    problems: Problems,
    files_exist: bool = True,
    sessions: Table | None = None,
) -> Cohort:
    if len(scans) > MAX_SCAN_ROWS:
        raise InputError(f"{scans.path} has {len(scans):,} rows; the limit is {MAX_SCAN_ROWS:,}.")
    rows = _rows(scans, _trs(scans, default_tr, problems), _regressors(scans, problems))
    for row in rows:
        problems.add(*(f"{scans.place(row.index)}: {fault}" for fault in _faults(row, files_exist)))
    _check_repeats(scans, rows, problems)
    _check_subjects(scans, rows, problems)
    _check_numbering(scans, rows, problems)
    rows.sort(key=lambda row: (bare(row.identity["subject"]), *row.identity.values(), row.parcellation, row.variant))
    joined, readable = [], None
    if sessions and {"session", "visit"} & scans.cells.keys():
        with problems.caught():
            joined.append(join_table(sessions, scans, problems))
    if participants:
        with problems.caught():
            joined.append(join_table(participants, scans, problems))
            readable = participants
    return Cohort(scans, rows, readable, joined)


def _folder(scans: Table) -> Path:
    """Where the table's relative paths start. A link, such as git-annex makes, may stand beside the files or not."""
    here, there = scans.path.parent, scans.path.resolve().parent
    some = scans.text("path")[:20]
    found = {folder: sum((folder / text).is_file() for text in some) for folder in dict.fromkeys([here, there])}
    return max(found, key=found.__getitem__)


def _rows(scans: Table, trs: list[float], regressors: list[int]) -> list[ScanRow]:
    folder = _folder(scans)
    blank = [""] * len(scans)

    def optional(column: str) -> list[str]:
        return labels(scans, column) if column in scans.columns else blank

    def paths(column: str) -> list[str]:
        texts = scans.text(column) if column in scans.columns else blank
        return ["" if text.casefold() in MISSING else str(folder / expanduser(text)) for text in texts]  # noqa: PTH111

    identities = {"subject": scans.text("subject"), **{column: optional(column) for column in ACQUISITION}}
    recordings = {column: paths(column) for column in RECORDING_FILES}
    parcellations, variants, formats, spaces = map(optional, ("parcellation", "denoise", "motion_format", "space"))
    series, masks = paths("path"), paths("mask_path")
    variables = scans.text("variable") if "variable" in scans.columns else blank
    return [
        ScanRow(
            index,
            {column: texts[index] for column, texts in identities.items()},
            parcellations[index],
            variants[index],
            Path(series[index]),
            trs[index],
            {column: texts[index] for column, texts in recordings.items() if texts[index]},
            formats[index].casefold(),
            masks[index],
            variables[index],
            spaces[index],
            regressors[index],
        )
        for index in range(len(scans))
    ]


def _trs(scans: Table, default: float | None, problems: Problems) -> list[float]:
    """Each row's TR. Where one is wrong, that is noted and a plausible one stands in, so that checking goes on."""
    trs = [1.0] * len(scans)
    if default is not None and not TR_RANGE[0] <= default <= TR_RANGE[1]:
        problems.add(
            f"tr: {default:g} is not a plausible TR. Give it in seconds, from {TR_RANGE[0]} to {TR_RANGE[1]:g}."
        )
    elif "tr" not in scans.columns:
        if default is None:
            problems.add(f"{scans.path} has no column 'tr'. Add one, in seconds, or give `tr:` in the study file.")
        trs = [default or 1.0] * len(scans)
    else:
        with problems.caught():
            for index, tr in enumerate(scans.numbers("tr").tolist()):
                tr = default if default and math.isnan(tr) else tr
                if TR_RANGE[0] <= tr <= TR_RANGE[1]:
                    trs[index] = tr
                else:
                    problems.add(
                        f"{scans.place(index)}: tr is {scans.text('tr')[index]!r}. "
                        f"Give it in seconds, from {TR_RANGE[0]} to {TR_RANGE[1]:g}."
                    )
    return trs


def _regressors(scans: Table, problems: Problems) -> list[int]:
    if "source_regressors" in scans.columns:
        with problems.caught():
            counts = np.nan_to_num(scans.numbers("source_regressors"))
            if (odd := np.flatnonzero((counts < 0) | (counts > 1e6) | (counts % 1 > 0))).size:
                raise InputError(
                    f"{scans.place(int(odd[0]))}: source_regressors is {counts[odd[0]]:g}. Give a count, or n/a."
                )
            return counts.astype(int).tolist()
    return [0] * len(scans)


def _faults(row: ScanRow, files_exist: bool) -> list[str]:
    faults = []
    if bare(row.identity["subject"]).casefold() in ("", "n/a", "#n/a"):
        faults.append("subject is empty. Fill it in.")
    if "motion_path" in row.recording and row.motion_format not in MOTION_FORMATS:
        faults.append(
            f"motion_format is {row.motion_format!r}, and the order and units of motion_path are never guessed. "
            f"{suggest(row.motion_format, MOTION_FORMATS)}"
        )
    if row.path == Path():
        faults.append("path is empty. Fill it in, or delete the row.")
    elif files_exist:
        named = {"path": str(row.path), "mask_path": row.mask, **row.recording}
        faults += [
            f"{column} {path} is not a file. A relative path starts from the table's own folder."
            for column, path in named.items()
            if path and not Path(path).is_file()
        ]
    return faults


def _check_repeats(scans: Table, rows: list[ScanRow], problems: Problems) -> None:
    """A scan or a file listed twice would pass for a perfect retest."""
    by_scan: dict[tuple[str, ...], ScanRow] = {}
    by_file: dict[tuple[Path, str], ScanRow] = {}
    for row in rows:
        here = scans.place(row.index)
        if (first := by_scan.setdefault((row.id, row.parcellation, row.variant), row)) is not row:
            problems.add(
                f"{here}: {row.id} is also on line {scans.lines[first.index]}. "
                "Tell a subject's scans apart with a visit, session, task or run column."
            )
        elif row.path != Path() and (first := by_file.setdefault((row.path, row.variable), row)).id != row.id:
            problems.add(f"{here}: {row.path.name} is also given for {first.id}. Each scan needs its own file.")


def _check_subjects(scans: Table, rows: list[ScanRow], problems: Problems) -> None:
    """One person under two spellings would count as two. `1` and `001` are two only if both have the same scan."""
    alike = defaultdict[str, dict[str, list[ScanRow]]](dict)
    for row in rows:
        alike[loose(row.identity["subject"])].setdefault(row.identity["subject"], []).append(row)
    for spellings in alike.values():
        for (one, first), (other, second) in pairwise(spellings.items()):
            taken = [{tuple(row.identity[column] for column in ACQUISITION) for row in own} for own in (first, second)]
            if bare(one).casefold() == bare(other).casefold() or taken[0].isdisjoint(taken[1]):
                problems.add(
                    f"{scans.place(second[0].index)}: {other!r} and {one!r} may be one subject or two. "
                    "Spell one alike, or two apart."
                )


def _check_numbering(scans: Table, rows: list[ScanRow], problems: Problems) -> None:
    """Session 1 of some subjects and 01 of others would count as two acquisitions."""
    for column in ACQUISITION:
        spellings: dict[str, str] = {}
        for label, row in {row.identity[column]: row for row in reversed(rows)}.items():
            if (other := spellings.setdefault(loose(label), label)) != label:
                problems.add(
                    f"{scans.place(row.index)}: {column} is {label!r}, and {other!r} elsewhere. Write them alike."
                )
