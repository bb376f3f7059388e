"""How much of the site is left in a cell's edges, beyond what the covariates explain."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fcverse.core.arrays import Bools, Floats
from fcverse.core.errors import Infeasible
from fcverse.methods.prediction.edges import Edges
from fcverse.methods.prediction.holdout import Holdout
from fcverse.methods.prediction.validation import Acquired
from fcverse.stats.design import Design, codes
from fcverse.stats.linear import covariate_matrix, indicators, matrix_basis, residual
from fcverse.stats.splits import family_codes, halves, site_codes

MIN_SITE_SUBJECTS = 6
"""Each half then has enough of them to fit ComBat."""


@dataclass(frozen=True)
class SiteLeft:
    site_accuracy: float
    """The balanced accuracy with which ridge regression names the site of held-out subjects."""
    chance: float
    site_variance: float
    """The share of the edges' variance that site explains, less the share that it would by chance."""
    n_sites: int
    n_subjects: int


def site_left(design: Design, edges: Edges, refit: Callable[[Bools], Edges] | None, seed: int) -> SiteLeft:
    """From each subject's first scan, in the sites that are large enough. Raises Infeasible with under two.

    `refit` gives the edges when they are harmonised by a fit to some scans alone. The held-out half is not among
    those, or the fit would push the two halves' site means apart, and hide what is left.
    """
    site, complete = site_codes(design), np.flatnonzero(design.complete(design.covariates))
    order = complete[np.argsort(design.acquisition_codes()[complete], kind="stable")]
    rows = order[np.unique(design.subject[order], return_index=True)[1]]
    rows = rows[np.bincount(site[rows])[site[rows]] >= MIN_SITE_SUBJECTS]
    if len(set(site[rows])) < 2:
        raise Infeasible(f"there are not two sites with {MIN_SITE_SUBJECTS} subjects")
    site, families, covariates = (
        codes(site[rows]),
        family_codes(design)[rows],
        covariate_matrix(design.covariates, rows),
    )
    members, first = indicators(site).T, halves(design.take(rows), 1, seed)[0]
    if first.all():
        raise Infeasible("all subjects are of one family")
    whole = Acquired(edges, rows)
    variance = _explained(whole.gram, matrix_basis(covariates), matrix_basis(np.column_stack([covariates, members.T])))

    def scores(train: Bools) -> Floats:
        own = Acquired(refit(np.isin(design.subject, design.subject[rows[train]])), rows) if refit else whole
        holdout = Holdout(own.values, np.arange(len(rows)), covariates, train)
        ridge = holdout.ridge(own.gram, families)
        return holdout.predict_ridge(members, ridge, ridge.fit(members[:, train])[0], own.gram).predicted[0]

    found = np.where(first, scores(~first), scores(first)) / members.std(axis=1, keepdims=True)
    tested = ~np.isnan(found[0])
    hits, sizes = np.bincount(site, tested & (found.argmax(axis=0) == site)), np.bincount(site, tested)
    accuracy = np.mean(hits[sizes > 0] / sizes[sizes > 0]) if tested.any() else np.nan
    return SiteLeft(float(accuracy), 1 / len(members), variance, len(members), len(rows))


def _explained(gram: Floats, without_site: Floats, with_site: Floats) -> float:
    """One less the ratio of the two models' residual mean squares, pooled over edges."""
    with np.errstate(invalid="ignore", divide="ignore"):
        before, after = (np.trace(residual(gram, b)) / (len(b) - b.shape[1]) for b in (without_site, with_site))
        return float(1 - after / before)
