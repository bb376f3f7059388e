"""Finds the participants table that lies with the scans."""

import re
from collections.abc import Sequence
from pathlib import Path

from fcverse.core.errors import InputError
from fcverse.io.derivatives.found import ScanSearch
from fcverse.io.subjects import bare, match_labels
from fcverse.io.tables import Table, read_table

MAX_TABLES = 30
"""No more are opened in one folder, which may hold a file for every scan."""
_TABLES = (".tsv", ".csv", ".xlsx", ".txt")
_ABOUT_PEOPLE = re.compile(r"(?i)participants?|pheno|demog|subjects|behav|covariat|clinical")
_ID_COLUMN = re.compile(r"(sub|subj|subject|participant)(key|[-_ .]?id)?|(.*[-_ .])?id")


def find_participants(folders: Sequence[Path], search: ScanSearch) -> tuple[Path, str] | None:
    """The table and its column of subjects. Above the folders searched, only a `participants.tsv` is considered.

    Of several tables, one named `participants` wins, and then the one that lists most of the subjects.
    """
    subjects = {bare(scan.subject) for scan in search.scans}
    taken = {path for scan in search.scans for path in (scan.path, *scan.columns.values())}
    root = search.scans[0].root
    for folder in dict.fromkeys([root, *folders, *root.parents[:2]]):
        paths = [folder / "participants.tsv"]
        if folder == root or folder in folders:
            inside = sorted([*folder.glob("[!.~]*"), *folder.glob("[pP]heno*/[!.~]*")])
            tables = [path for path in inside if path.suffix.casefold() in _TABLES and path not in taken]
            paths = sorted(tables, key=lambda path: not _ABOUT_PEOPLE.search(path.name))[:MAX_TABLES]
        fits = {path: fit for path in paths if path.is_file() and (fit := _fit(path, subjects, search))}
        if fits:
            best = max(fits, key=lambda path: (path.stem.casefold() == "participants", fits[path][1]))
            column, listed = fits[best]
            search.notes.append(f"Participants are from {best}, which lists {listed} of the {len(subjects)} subjects.")
            search.passed_over["another table of participants"] += [path for path in fits if path != best]
            return best, "" if column in ("subject", "participant_id") else column
    return None


def _fit(path: Path, subjects: set[str], search: ScanSearch) -> tuple[str, int] | None:
    """The column that names the subjects, and how many it lists. A table that looks meant but does not fit is noted."""
    meant = _ABOUT_PEOPLE.search(path.name) is not None
    try:
        table = read_table(path)
    except InputError:
        search.passed_over["not readable as a table"] += [path] * meant
        return None
    if {"path", "matrix_path"} & set(table.columns):
        return None
    needed = 1 if meant else (len(subjects) + 1) // 2
    listed = {column: _listed(table, column, subjects) for column in table.columns if _ID_COLUMN.fullmatch(column)}
    if meant and not any(listed.values()):  # any column will do, if it is plainly the one
        listed, needed = {column: _listed(table, column, subjects) for column in table.columns}, len(subjects)
    elif not meant:  # a bare `id` may as well count parcels
        listed = {column: count for column, count in listed.items() if column.startswith(("sub", "part"))}
    column = max(listed, key=listed.__getitem__, default="")
    if listed.get(column, 0) >= needed:
        return column, listed[column]
    search.passed_over["does not list these subjects, once each"] += [path] * meant
    return None


def _listed(table: Table, column: str, subjects: set[str]) -> int:
    """How many of the subjects a column lists; none if it repeats one, unless the table is by session."""
    cells = list(map(bare, table.text(column)))
    matched = set(match_labels(subjects, cells).values())
    by_session = {"session", "session_id", "ses", "visit"} & set(table.columns)
    return len(matched) if by_session or sum(cell in matched for cell in cells) == len(matched) else 0
