"""The subjects of a confound analysis, with errors that can be estimated again on any part of them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fcverse.core.arrays import Floats, Ints, Texts


@dataclass(frozen=True)
class NoisyVariable:
    """A variable with each subject's standard error."""

    name: str
    values: Floats
    errors: Floats
    spread: Literal["", "site", "sample"] = ""
    """`site` or `sample` where the errors are proportional to the SD of the values there."""

    def take(self, rows: Ints, sites: Ints) -> "NoisyVariable":
        """These rows, with errors from their own spread. A site that has no spread among them keeps its error."""
        errors = self.errors[rows]
        if self.spread:
            groups = sites if self.spread == "site" else np.zeros_like(sites)
            ratio = group_sd(self.values[rows], groups[rows]) / group_sd(self.values, groups)[rows]
            errors = np.where(ratio > 1e-9, errors * ratio, errors)
        return NoisyVariable(self.name, self.values[rows], errors, self.spread)


@dataclass(frozen=True)
class NoisySample:
    """Without a site column, `site_names` is empty and everyone has site 0."""

    x: NoisyVariable
    y: NoisyVariable
    sites: Ints
    site_names: Texts

    def __len__(self) -> int:
        return len(self.sites)

    def take(self, rows: Ints) -> "NoisySample":
        """A training set or a resample."""
        return NoisySample(
            self.x.take(rows, self.sites), self.y.take(rows, self.sites), self.sites[rows], self.site_names
        )


def group_sd(values: Floats, groups: Ints) -> Floats:
    """For each value, the SD (n - 1) of its group; 0 in a group of one."""
    sizes = np.bincount(groups)[groups]
    centred = values - np.bincount(groups, values)[groups] / sizes
    return np.sqrt(np.bincount(groups, centred**2)[groups] / np.maximum(sizes - 1, 1))
