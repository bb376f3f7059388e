"""The one resampling of subjects that every cell is scored under, so that differences between cells are paired."""

from dataclasses import dataclass

import numpy as np

from fcverse.core.arrays import Floats, Ints, Texts
from fcverse.core.seeds import generator
from fcverse.stats.design import Design, codes
from fcverse.stats.resampling import bootstrap_weights

MIN_UNITS = 10
"""With fewer subjects or families, resampling says too little, and cells are ranked with no claim of certainty."""


@dataclass(frozen=True)
class Draws:
    subjects: Texts
    """Sorted."""
    unit: Ints
    """For each subject, the number of their family."""
    bootstrap: Floats
    """Resamples x subjects: how often each is drawn."""
    halves: Floats
    """Half-samples x subjects, 0 or 1. Rows 2k and 2k + 1 are the two sides of one split."""

    def positions(self, subjects: Texts) -> Ints:
        return np.searchsorted(self.subjects, subjects)

    def count_units(self, subjects: Texts) -> int:
        return len(np.unique(self.unit[self.positions(subjects)]))


def draw(design: Design, count: int, seed: int) -> Draws:
    """A family stays whole. Each site is halved, and within it those with and without a retest."""
    subjects, first, scans = np.unique(design.subject, return_index=True, return_counts=True)
    family = np.full(len(subjects), "") if design.family is None else design.family[first]
    unit = codes(family, np.where(family == "", subjects, ""))
    site = np.full(len(subjects), "") if design.site is None else design.site[first]
    stratum = codes(site, np.minimum(scans, 2))[np.unique(unit, return_index=True)[1]]
    random, splits = generator("halves", seed), (count + 1) // 2
    # Dealing the units out in turn, stratum by stratum, halves each stratum and the whole.
    strata = np.argsort(random.random((splits, stratum.max() + 1)), axis=1)[:, stratum]
    turn = np.argsort(np.argsort(strata + random.random(strata.shape), axis=1), axis=1)[:, unit] % 2
    halves = np.stack([turn, 1 - turn], axis=1).reshape(2 * splits, -1).astype(np.float64)
    return Draws(subjects, unit, bootstrap_weights(design, count, seed), halves)
