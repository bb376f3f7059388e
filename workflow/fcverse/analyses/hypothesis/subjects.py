"""From scans to subjects, who are what the test compares."""

from dataclasses import dataclass

import numpy as np

from fcverse.core.arrays import Floats, Ints, Texts
from fcverse.core.errors import Infeasible
from fcverse.stats.design import Covariates, Design, codes, is_text
from fcverse.stats.linear import Groups


@dataclass(frozen=True)
class Subjects:
    """One entry per subject, in sorted order."""

    rows: Ints
    """The scans that are used."""
    scans: Groups
    tested: Floats
    covariates: Covariates
    """With site."""
    site: Ints
    family: Ints
    """Someone with no family is a family of one."""

    def means(self, values: Floats) -> Floats:
        """Subjects x features, from scans x features."""
        return self.scans.sums(values[self.rows]) / self.scans.size[:, None]


def subjects_of(design: Design, tested: Floats, covariates: Covariates, task: str | None) -> Subjects:
    """A subject has the mean of their scans' numbers. Their scans' categories, where they differ, form a new one."""
    covariates = covariates | design.site_covariate()
    complete = design.complete(covariates) & np.isfinite(tested)
    if task is None:
        people = {one: len(np.unique(design.subject[design.task == one])) for one in np.unique(design.task).tolist()}
        task = max(people, key=lambda one: (one.casefold() == "rest", people[one]))
    rows = np.flatnonzero(complete & (design.task == task))
    if not len(rows):
        raise Infeasible("no scan has the variable and every covariate")
    scans = Groups(codes(design.subject[rows]))

    def pooled(column: Floats | Texts) -> Floats | Texts:
        if not is_text(column):
            return scans.sums(column[rows].astype(np.float64)) / scans.size
        own: list[set[str]] = [set() for _ in scans.size]
        for subject, label in zip(scans.number, column[rows].tolist(), strict=True):
            own[subject].add(label)
        return np.array([repr(sorted(labels)) for labels in own])

    names = design.subject[rows][scans.first]
    family = np.full(len(names), "") if design.family is None else design.family[rows][scans.first]
    site = np.zeros(len(names), dtype=np.int64) if design.site is None else codes(pooled(design.site))
    fixed = {name: pooled(column) for name, column in covariates.items()}
    trait = scans.sums(tested[rows]) / scans.size
    return Subjects(rows, scans, trait, fixed, site, codes(family, np.where(family == "", names, "")))
