"""What a study knows of each scan beside its series: motion, covariates, site and family."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from fcverse.core.errors import InputError, suggest
from fcverse.core.problems import Problems
from fcverse.methods.signals.motion import MEASURES
from fcverse.study import columns
from fcverse.study.cohort import Cohort, ScanRow
from fcverse.study.columns import Value
from fcverse.study.config import Config

Column = list[Value] | None
"""A value for each row of the scan table; None for a measure that the jobs compute from motion files."""


@dataclass(frozen=True)
class Variables:
    motion: dict[str, Column]
    """The main measure comes first."""
    covariates: dict[str, Column]
    model_covariates: dict[str, Column]
    groups: dict[str, Column]
    """`site` and `family`, where the study names them."""

    def sheet(self, rows: Sequence[ScanRow], **more: dict[str, Column]) -> dict[str, Any]:
        """These rows' values as JSON, for `fcverse.pipeline.sheets`. `more` adds sections, such as outcomes."""
        sections = {**vars(self), **more}
        return {"ids": [row.id for row in rows]} | {
            section: {
                name: None if found is None else [found[row.index] for row in rows] for name, found in named.items()
            }
            for section, named in sections.items()
        }


def variable(cohort: Cohort, config: Config, name: str, numeric: bool = False) -> Column:
    """A column of either table or, where there is none of that name, a measure computed from motion files."""
    if name in MEASURES and name not in cohort.columns:
        if not _computable(cohort, name):
            raise InputError(
                f"{name!r} is neither a column of {cohort.scans.path.name} nor computable from it. "
                f"Add that column, or one of {', '.join(MEASURES[name])}."
            )
        return None
    if name.casefold() not in cohort.columns:
        known = cohort.columns + [measure for measure in MEASURES if _computable(cohort, measure)]
        tables = " or ".join(table.path.name for table in (cohort.scans, cohort.participants) if table)
        raise InputError(f"{name!r} is not a column of {tables}. {suggest(name, known)}")
    return cohort.column(name, partial(columns.numbers if numeric else columns.values, missing=config.missing_values))


def read_variables(cohort: Cohort, config: Config, label: str, problems: Problems) -> Variables:
    def named(key: str, names: Sequence[str], numeric: bool = False) -> dict[str, Column]:
        found = {}
        for name in names:
            with problems.caught(f"{label}: {key}: "):
                found[name] = variable(cohort, config, name, numeric)
        return found

    main = config.motion or ("mean_fd" if "mean_fd" in cohort.columns or _computable(cohort, "mean_fd") else "")
    motion = named("motion", [main] if main else [], True) | named("further_motion", config.further_motion, True)
    if main.casefold() in map(str.casefold, config.covariates):
        problems.add(f"{label}: covariates: {main!r} is the motion measure; QC-FC cannot adjust for it. Remove it.")
    covariates = named("covariates", config.covariates)
    model = covariates if config.model_covariates is None else named("model_covariates", config.model_covariates)
    groups: dict[str, Column] = {}
    for key, name in (("site", config.site), ("family", config.family)):
        if name:
            with problems.caught(f"{label}: {key}: "):
                groups[key] = _groups(cohort, key, name)
    return Variables(motion, covariates, model, groups)


def _computable(cohort: Cohort, measure: str) -> bool:
    return any(column in row.recording for row in cohort.rows for column in MEASURES[measure])


def _groups(cohort: Cohort, key: str, name: str) -> list[Value]:
    """Someone with no family is a family of one. No such rule can stand in for a site."""
    found, subjects = cohort.column(name, columns.labels), cohort.scans.text("subject")
    if key == "site" and (
        unknown := sorted({subject for subject, site in zip(subjects, found, strict=True) if not site})
    ):
        raise InputError(f"{name!r} is missing for {len(unknown)} subjects ({', '.join(unknown[:5])}). Fill it in.")
    return [group or f"only {subject}" for subject, group in zip(subjects, found, strict=True)]
