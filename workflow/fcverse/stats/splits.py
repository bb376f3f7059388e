"""Who trains with whom. Families stay whole, and no split looks at an outcome or an edge."""

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.seeds import generator
from fcverse.stats.design import Design, codes
from fcverse.stats.linear import covariate_matrix

_SITE_WEIGHT = 100.0


def halves(design: Design, count: int, seed: int) -> Bools:
    """Splits x scans: whether the scan's subject is in the first half. Halves match in site and in the covariates."""
    _, first, subject = np.unique(design.subject, return_index=True, return_inverse=True)
    traits = covariate_matrix(design.covariates, first)
    known = np.isfinite(traits)
    traits = np.where(known, traits, np.nansum(traits, axis=0) / np.maximum(known.sum(axis=0), 1))
    sites, families, random = site_codes(design)[first], family_codes(design)[first], generator("halves", seed)
    return np.array([matched_halves(traits, sites, families, random) for _ in range(count)])[:, subject]


def matched_halves(covariates: Floats, sites: Ints, families: Ints, random: np.random.Generator) -> Bools:
    """True for the subjects of the first half. The halves match in site, then in size and covariates.

    Families come largest first, otherwise at random, and each joins the half that leaves the sums closer.
    """
    spread = covariates.std(axis=0)
    standard = (covariates - covariates.mean(axis=0))[:, spread > 0] / spread[spread > 0]
    traits = np.column_stack([_SITE_WEIGHT * (sites[:, None] == np.unique(sites)), np.full(len(sites), 2), standard])
    _, family, sizes = np.unique(families, return_inverse=True, return_counts=True)
    totals = np.zeros((len(sizes), traits.shape[1]))
    np.add.at(totals, family, traits)
    gap = np.zeros(traits.shape[1])
    first = np.zeros(len(sizes), bool)
    for index in np.lexsort((random.random(len(sizes)), -sizes)):
        first[index] = gap @ totals[index] <= 0
        gap += totals[index] if first[index] else -totals[index]
    return first[family]


def folds(sites: Ints, families: Ints, count: int, random: np.random.Generator) -> Ints:
    """A fold, from 0 to `count` - 1, for each row. The families of each site are dealt out in turn, at random."""
    _, first, family = np.unique(families, return_index=True, return_inverse=True)
    turn = np.argsort(np.lexsort((random.permutation(len(first)), sites[first])))
    return turn[family] % count


def site_codes(design: Design) -> Ints:
    """A number per scan, which is 0 throughout a study that has no sites."""
    return np.zeros(len(design), np.int64) if design.site is None else codes(design.site)


def family_codes(design: Design) -> Ints:
    """A number per scan that relatives share. A subject without a family stands alone."""
    family = np.full(len(design), "") if design.family is None else design.family
    return codes(family, np.where(family == "", design.subject, ""))
