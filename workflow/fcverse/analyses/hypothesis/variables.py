"""Checks a hypothesis against the study's tables."""

from collections import defaultdict
from dataclasses import dataclass

from fcverse.analyses.hypothesis.options import HypothesisOptions
from fcverse.core.errors import InputError, suggest
from fcverse.study.cohort import Cohort
from fcverse.study.columns import Value
from fcverse.study.config import Config
from fcverse.study.study import Multiverse
from fcverse.study.variables import Column, variable


@dataclass(frozen=True)
class Tested:
    tested: dict[str, Column]
    """One column: the trait, or 1 for the first group and 0 for the second."""
    contrast: list[str] | None
    covariates: dict[str, Column]


def hypothesis_variables(options: HypothesisOptions, config: Config, multiverse: Multiverse) -> Tested:
    cohort = multiverse.cohort
    name = options.variable.casefold()
    if name in (str(config.site).casefold(), str(config.family).casefold()):
        raise InputError(
            f"variable: {options.variable!r} is the study's site or family, which permutations keep fixed."
        )
    if name in map(str.casefold, options.covariates or ()):
        raise InputError(f"covariates: {options.variable!r} is the variable under test. Remove it.")
    tasks = {row.identity["task"] for row in cohort.rows}
    if options.task is not None and options.task not in tasks:
        raise InputError(f"task: no scan has the task {options.task!r}. {suggest(options.task, filter(None, tasks))}")
    column, contrast = variable(cohort, config, options.variable), None
    if options.contrast or any(isinstance(value, str) for value in column or ()):
        column, contrast = _groups(cohort, options.variable, column or [], options.contrast)
    covariates = multiverse.variables.covariates
    if options.covariates is not None:
        covariates = {other: variable(cohort, config, other) for other in options.covariates}
    if options.adjust_for_motion:
        covariates = covariates | dict(list(multiverse.variables.motion.items())[:1])
    covariates = {other: values for other, values in covariates.items() if other.casefold() != name}
    return Tested({options.variable: column}, contrast, covariates)


def _groups(cohort: Cohort, name: str, column: list[Value], wanted: list[str] | None) -> tuple[Column, list[str]]:
    labels = [f"{value:g}" if isinstance(value, float) else value for value in column]
    known = {label.casefold(): label for label in sorted(filter(None, labels))}
    if wanted is None and len(known) != 2:
        raise InputError(
            f"variable: {name!r} has {len(known)} groups ({', '.join(list(known.values())[:8])}). "
            "Name two of them in `contrast:`."
        )
    if unknown := [group for group in wanted or () if group.casefold() not in known]:
        raise InputError(*(f"contrast: {name!r} has no {one!r}. {suggest(one, known.values())}" for one in unknown))
    first, second = [known[group.casefold()] for group in wanted or known]
    if first == second:
        raise InputError(f"contrast: {first!r} is named twice. Name two groups.")
    groups = defaultdict[str, set[str]](set)
    for row in cohort.rows:
        groups[row.identity["subject"]].update(filter(None, [labels[row.index]]))
    if mixed := [subject for subject, own in groups.items() if len(own) > 1]:
        raise InputError(
            f"variable: {name!r} changes between the scans of subject {mixed[0]}. "
            "The test compares subjects, so each needs one group."
        )
    return [1.0 if label == first else 0.0 if label == second else None for label in labels], [first, second]
