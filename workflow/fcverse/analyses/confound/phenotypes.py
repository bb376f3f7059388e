"""From a phenotype table to the sample: who stays, who is left out and why, and each one's errors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fcverse.analyses.confound.sample import Measure, Sample, group_sd
from fcverse.core.arrays import Bools, Floats, Ints, Row, Texts
from fcverse.core.errors import InputError
from fcverse.io.rows import MISSING
from fcverse.io.tables import Table, read_table

Settings = Mapping[str, Any]
"""The `confound:` section, or a part of it, as plain values."""
MIN_SUBJECTS = 5
MAX_SITES = 500
_COMMON_CODES = (-9999, -999, -99, 9999)


def read_phenotypes(options: Settings) -> Table:
    """The table, which must have every column that the options name."""
    errors = [options[key]["column"] for key in ("predictor_error", "outcome_error")]
    named = [options[key] for key in ("predictor", "outcome", "site", "subject")]
    return read_table(Path(options["table"]), dict.fromkeys(filter(None, [*named, *errors, *options["keep"]])))


def choose_sample(table: Table, options: Settings, frame_errors: Floats | None = None) -> tuple[Sample, list[Row]]:
    """The sample, and a row for each line of the table that is left out.

    `frame_errors` has a value for each row of the table, NaN for none, where an error's source is `frames`.
    """
    rows = _Rows(table, options["missing"])
    for column, condition in options["keep"].items():
        rows.apply(column, condition)
    values = {role: rows.numbers(options[role]) for role in ("predictor", "outcome")}
    names = rows.labels(options["site"]) if options["site"] else np.full(len(table), "")
    sources = {role: options[f"{role}_error"] for role in values}
    given = {role: _given_errors(rows, source, frame_errors) for role, source in sources.items()}
    by_spread = [role for role, source in sources.items() if source["source"] == "site_spread"]
    for role in by_spread:
        for name in np.unique(names[rows.kept]):
            if np.ptp(values[role][rows.kept & (names == name)]) == 0:
                rows.drop(names == name, f"site {name} has one value of {options[role]}, so no spread")
    rows.check(options)

    kept = rows.kept
    site_names, sites = np.unique(names[kept], return_inverse=True)
    if len(site_names) > MAX_SITES:
        raise InputError(f"{table.path}: {options['site']!r} names {len(site_names)} sites; the limit is {MAX_SITES}.")
    x, y = (_measure(options[role], values[role][kept], given[role][kept], sites, sources[role]) for role in values)
    for measure in (x, y):
        if np.ptp(measure.values) == 0:
            raise InputError(f"{table.path}: {measure.name!r} is {measure.values[0]:g} in every row that is kept.")
    if (exact := (x.errors == 0) & (y.errors == 0)).any():
        line = np.array(table.lines)[kept][exact][0]
        raise InputError(f"{table.path}, line {line}: both errors are 0, which is an infinite weight. Correct one.")

    subjects = table.text(options["subject"]) if options["subject"] else [None] * len(table)
    left_out = [
        {"line": table.lines[i], "subject": subjects[i], "reason": rows.reasons[i]} for i in np.flatnonzero(~kept)
    ]
    return Sample(x, y, sites, site_names if options["site"] else site_names[:0]), left_out


class _Rows:
    """Reads columns, and remembers the first reason for which each row is left out."""

    def __init__(self, table: Table, codes: list[float]) -> None:
        self.table, self.codes = table, codes
        self.kept = np.ones(len(table), bool)
        self.reasons = np.full(len(table), "", object)
        self.read: dict[str, Floats] = {}

    def drop(self, rows: Bools, reason: str) -> None:
        self.reasons[rows & self.kept] = reason
        self.kept &= ~rows

    def numbers(self, column: str) -> Floats:
        values = self.read[column] = self.table.numbers(column)
        values[np.isin(values, self.codes)] = np.nan
        self.drop(np.isnan(values), f"{column} is missing")
        return values

    def labels(self, column: str) -> Texts:
        """Labels that differ in letter case alone are one label, spelt as it first was."""
        absent = MISSING | {f"{code:g}" for code in self.codes}
        cells, spelling = self.table.text(column), dict[str, str]()
        self.drop(np.array([cell.casefold() in absent for cell in cells]), f"{column} is missing")
        return np.array([spelling.setdefault(cell.casefold(), cell) for cell in cells])

    def apply(self, column: str, condition: Settings) -> None:
        if condition["above"] is not None:
            self.drop(self.numbers(column) <= condition["above"], f"{column} is not above {condition['above']:g}")
        if condition["below"] is not None:
            self.drop(self.numbers(column) >= condition["below"], f"{column} is not below {condition['below']:g}")
        for key, verb in (("one_of", "is not"), ("none_of", "is")):
            if (texts := condition[key]) is not None:
                listed = np.isin(list(map(_plain, self.table.text(column))), list(map(_plain, texts)))
                self.drop(listed != (key == "one_of"), f"{column} {verb} {' or '.join(texts)}")

    def check(self, options: Settings) -> None:
        """Refuse what would make the sample other than the user thinks."""
        path, lines = self.table.path, np.array(self.table.lines)
        for column, values in self.read.items():
            if (coded := self.kept & np.isin(values, _COMMON_CODES)).any() and _stands_apart(values, coded, self.kept):
                raise InputError(
                    f"{path}, line {lines[coded][0]}: {column} is {values[coded][0]:g}, which looks like a code for a "
                    f"missing value. Add it to `confound.missing`."
                )
        if options["subject"]:
            seen: dict[str, int] = {}
            subjects = np.array(self.table.text(options["subject"]))
            for subject, line in zip(subjects[self.kept], lines[self.kept], strict=True):
                if subject and seen.setdefault(subject, line) != line:
                    raise InputError(f"{path}, lines {seen[subject]} and {line}: both are subject {subject}. Keep one.")
        if self.kept.sum() < MIN_SUBJECTS:
            reasons, counts = np.unique(self.reasons[~self.kept], return_counts=True)
            why = "".join(f" In {count}, {reason}." for reason, count in zip(reasons[:10], counts, strict=False))
            raise InputError(f"{path}: {self.kept.sum()} rows are left, and {MIN_SUBJECTS} are needed.{why}")


def _plain(text: str) -> str:
    """In one letter case, and with 1.0 as 1, which is how some programs save a column that has gaps."""
    return text.casefold().removesuffix(".0")


def _stands_apart(values: Floats, coded: Bools, kept: Bools) -> bool:
    """Whether the coded values lie further from the others than those do from each other."""
    others = values[kept & ~coded]
    return bool(others.size and np.abs(values[coded] - np.median(others)).max() > 1.5 * np.ptp(others))


def _given_errors(rows: _Rows, source: Settings, frame_errors: Floats | None) -> Floats:
    """The errors that do not depend on who else is in the sample; NaN for those that do."""
    if source["source"] == "age_band":
        return np.take(source["errors"], np.searchsorted(source["cuts"], rows.numbers(source["column"]), side="right"))
    if source["source"] == "column":
        errors = rows.numbers(source["column"])
        if (negative := rows.kept & (errors < 0)).any():
            raise InputError(
                f"{rows.table.path}, line {rows.table.lines[negative.argmax()]}: {source['column']} is negative, which "
                "an error cannot be. Correct it, or add it to `confound.missing`."
            )
        return errors
    if source["source"] == "frames" and frame_errors is not None:
        rows.drop(np.isnan(frame_errors), "FD per frame is absent, constant or too short for a standard error")
        return frame_errors
    return np.full(len(rows.table), np.nan)


def _measure(name: str, values: Floats, given: Floats, sites: Ints, source: Settings) -> Measure:
    if source["source"] == "site_spread":
        return Measure(name, values, group_sd(values, sites), "site")
    if source["source"] == "reliability":
        error = (source["sd"] or values.std(ddof=1)) * np.sqrt(1 - source["reliability"])
        return Measure(name, values, np.full(len(values), error), "" if source["sd"] else "sample")
    return Measure(name, values, given)
