"""The scan table and the participants table, checked and joined."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fcverse.core.errors import InputError, suggest
from fcverse.core.problems import Problems
from fcverse.io.recordings import MOTION_FORMATS
from fcverse.io.subjects import bare
from fcverse.io.tables import Table, read_table
from fcverse.study.columns import Value, labels

ACQUISITION = ("visit", "session", "task", "run")
RECORDING_FILES = ("confounds_path", "motion_path", "fd_path", "rms_path", "outliers_path")
ALIASES = {"participant_id": "subject", "participant": "subject", "subject_id": "subject", "sub": "subject"}
SCAN_ALIASES = {**ALIASES, "session_id": "session", "ses": "session", "repetition_time": "tr", "repetitiontime": "tr"}
SCAN_ALIASES |= {name: name for name in (*RECORDING_FILES, "motion_format", "mask_path", "mean_fd", "mean_rms")}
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
    participant_row: dict[str, int] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return self.scans.columns + (self.participants.columns if self.participants else [])

    @property
    def variants(self) -> list[str]:
        return sorted({row.variant for row in self.rows} - {""})

    def column(self, name: str, read: Callable[[Table, str], Sequence[Value]]) -> list[Value]:
        """A value for each row of the scan table, by `ScanRow.index`, from that table or else from participants."""
        if name.casefold() in self.scans.columns:
            return list(read(self.scans, name))
        if not self.participants or name.casefold() not in self.participants.columns:
            where = self.scans.path.name + (f" or {self.participants.path.name}" if self.participants else "")
            raise InputError(f"{name!r} is not a column of {where}. {suggest(name, self.columns)}")
        found = read(self.participants, name)
        places = (self.participant_row.get(bare(subject)) for subject in self.scans.text("subject"))
        return [None if place is None else found[place] for place in places]

    def unmatched(self) -> list[str]:
        """A sentence for each side that has subjects whom the other lacks."""
        if not self.participants:
            return []
        scanned, listed = {bare(row.identity["subject"]) for row in self.rows}, set(self.participant_row)
        name = self.participants.path.name
        sides = {
            f"scanned subjects with no row in {name}": scanned - listed,
            f"in {name} with no scan": listed - scanned,
        }
        return [f"{len(ids)} {what}: {_some(sorted(ids))}." for what, ids in sides.items() if ids]


def read_scans(path: Path) -> Table:
    return read_table(path, required=("subject", "path"), aliases=SCAN_ALIASES)


def read_participants(path: Path) -> Table:
    return read_table(path, required=("subject",), aliases=ALIASES)


def join_cohort(
    scans: Table, participants: Table | None, default_tr: float | None, problems: Problems, files_exist: bool = True
) -> Cohort:
    if len(scans) > MAX_SCAN_ROWS:
        raise InputError(f"{scans.path} has {len(scans):,} rows; the limit is {MAX_SCAN_ROWS:,}.")
    rows = _rows(scans, _trs(scans, default_tr, problems))
    for row in rows:
        problems.add(*(f"{_place(scans, row.index)}: {fault}" for fault in _faults(row, files_exist)))
    _check_repeats(scans, rows, problems)
    _check_numbering(scans, rows, problems)
    rows.sort(key=lambda row: (bare(row.identity["subject"]), *row.identity.values(), row.parcellation, row.variant))
    cohort = Cohort(scans, rows, participants, _participant_rows(participants, problems) if participants else {})
    if participants and not any(bare(row.identity["subject"]) in cohort.participant_row for row in rows):
        problems.add(
            f"{participants.path}: none of its subjects ({_some(list(cohort.participant_row))}) is in "
            f"{scans.path.name} ({_some(scans.text('subject'))}). Identifiers are text, so 001 is not 1."
        )
    return cohort


def _rows(scans: Table, trs: list[float]) -> list[ScanRow]:
    blank = [""] * len(scans)

    def optional(column: str) -> list[str]:
        return labels(scans, column) if column in scans.columns else blank

    def paths(column: str) -> list[str]:
        texts = scans.text(column) if column in scans.columns else blank
        return [
            "" if text.casefold() in ("", "n/a") else str(scans.path.parent / Path(text).expanduser()) for text in texts
        ]

    identities = {"subject": scans.text("subject"), **{column: optional(column) for column in ACQUISITION}}
    recordings = {column: paths(column) for column in RECORDING_FILES}
    parcellations, variants, formats = map(optional, ("parcellation", "denoise", "motion_format"))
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
                        f"{_place(scans, index)}: tr is {scans.text('tr')[index]!r}. "
                        f"Give it in seconds, from {TR_RANGE[0]} to {TR_RANGE[1]:g}."
                    )
    return trs


def _faults(row: ScanRow, files_exist: bool) -> list[str]:
    faults = []
    if not bare(row.identity["subject"]):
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
    by_subject: dict[str, ScanRow] = {}
    for row in rows:
        here, subject = _place(scans, row.index), row.identity["subject"]
        if (first := by_scan.setdefault((row.id, row.parcellation, row.variant), row)) is not row:
            problems.add(
                f"{here}: {row.id} is also on line {scans.lines[first.index]}. "
                "Tell a subject's scans apart with a visit, session, task or run column."
            )
        elif row.path != Path() and (first := by_file.setdefault((row.path, row.variable), row)).id != row.id:
            problems.add(f"{here}: {row.path.name} is also given for {first.id}. Each scan needs its own file.")
        if (other := by_subject.setdefault(bare(subject), row).identity["subject"]) != subject:
            problems.add(f"{here}: {subject!r} and {other!r} may be one subject or two. Spell one alike, or two apart.")


def _check_numbering(scans: Table, rows: list[ScanRow], problems: Problems) -> None:
    """Session 1 of some subjects and 01 of others would count as two acquisitions."""
    for column in ACQUISITION:
        spellings: dict[float, str] = {}
        for label, row in {row.identity[column]: row for row in reversed(rows)}.items():
            if re.fullmatch(r"[0-9]+(\.0*)?", label) and (other := spellings.setdefault(float(label), label)) != label:
                problems.add(
                    f"{_place(scans, row.index)}: {column} is {label!r}, and {other!r} elsewhere. Write them alike."
                )


def _participant_rows(participants: Table, problems: Problems) -> dict[str, int]:
    places: dict[str, int] = {}
    for index, subject in enumerate(participants.text("subject")):
        if (first := places.setdefault(bare(subject), index)) != index:
            problems.add(
                f"{_place(participants, index)}: subject {subject!r} is also on line {participants.lines[first]}. "
                "Keep one row a subject, and put what changes between scans in the scan table."
            )
    return places


def _place(table: Table, index: int) -> str:
    return f"{table.path}, line {table.lines[index]}"


def _some(ids: Sequence[str]) -> str:
    return ", ".join(ids[:5]) + (", ..." if len(ids) > 5 else "")
