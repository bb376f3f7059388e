"""How a study stands, in the words that end a run and that `fcverse status` prints."""

import csv
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from textwrap import fill

from fcverse.engine.jobs import Job, log_path, result_path
from fcverse.engine.state import KILLED, state_of
from fcverse.pipeline.records import IDENTITY

SHOWN = 5


def closing_words(root: Path, jobs: Mapping[str, Job], rerun: list[str]) -> str:
    lines = failures(root, jobs.values(), rerun, live=False, most=SHOWN)
    if state_of(root, jobs["tables"]).status != "ok":
        return "\n".join([*lines, f"The tables are not up to date. To finish the study: {shlex.join(rerun)}"])
    tables = root / "tables"
    if counts := Counter(cell["status"] for cell in _read(tables / "cells.tsv")):
        lines.append(f"{counts.total()} cells: {', '.join(f'{count} {status}' for status, count in counts.items())}.")
    if excluded := _read(tables / "excluded.tsv"):
        scans = {tuple(row[column] for column in IDENTITY) for row in excluded if row["kind"] == "scan"}
        parcels = {row["parcel"] for row in excluded if row["kind"] == "parcel"}
        lines.append(
            f"Left out of some or all results: {len(scans)} scan(s), {len(parcels)} parcel(s); see excluded.tsv."
        )
    notes = dict.fromkeys(f"Note on {note['table']}: {_cut(note['note'])}" for note in _read(tables / "notes.tsv"))
    lines += [*islice(notes, SHOWN), *(["notes.tsv has more."] if len(notes) > SHOWN else []), f"Tables: {tables}"]
    for row in _read(tables / "recommendation.tsv"):
        if row["main"] == "true":
            lines += [
                "",
                *(fill(row[part], 110, break_on_hyphens=False) for part in ("text", "doubt") if row[part] != "n/a"),
            ]
    if "report" in jobs and state_of(root, jobs["report"]).status == "ok":
        lines += ["", f"Report: {root / 'report.html'}"]
    return "\n".join(lines)


def failures(root: Path, jobs: Iterable[Job], rerun: list[str], live: bool, most: int | None = None) -> list[str]:
    """Each job that failed of itself, with its cause and the command that runs it again."""
    states = ((job, state_of(root, job)) for job in jobs if log_path(root, job.name).is_file())
    failed = [
        (job, state) for job, state in states if state.status == "failed" or (state.status == "started" and not live)
    ]
    lines = []
    for job, state in failed[:most]:
        lines += [
            f"Failed: {job.name}",
            f"  cause: {_cut(state.reason or KILLED)}",
            f"  log:   {log_path(root, job.name)}",
        ]
        lines += [f"  rerun: {shlex.join([*rerun, '--', str(result_path(root, job.name))])}"]
    if most is not None and len(failed) > most:
        lines.append(f"{len(failed) - most} more jobs failed; `fcverse status` lists them all.")
    return lines


def _cut(text: str) -> str:
    return text if len(text) <= 600 else text[:600] + " ..."


def _read(path: Path) -> list[dict[str, str]]:
    if not path.is_file():
        return []
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))
