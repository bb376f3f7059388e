"""Fingerprint accuracy in the whole sample and in every half-sample."""

from functools import partial

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.errors import Infeasible
from fcverse.methods.ranking.criteria import Score
from fcverse.methods.ranking.draws import MIN_UNITS, Draws
from fcverse.methods.scores.features import known_mean
from fcverse.methods.scores.fingerprint import acquisition_pairs
from fcverse.methods.scores.matching import Adjusted, Matching, block_of
from fcverse.stats.design import Covariates, Design, codes
from fcverse.stats.linear import covariate_basis


def among(similarity: Floats, rows: Ints) -> Floats:
    """With no copy if these are all the scans, in order."""
    return similarity if np.array_equal(rows, np.arange(len(similarity))) else block_of(similarity, rows, rows)


class Fingerprint:
    """`removed` is regressed from every edge first. Raises Infeasible if these scans cannot be matched."""

    def __init__(self, design: Design, task: str, min_share: float, removed: Covariates, draws: Draws | None) -> None:
        self.rows = np.flatnonzero((design.task == task) & design.complete(removed))
        self.basis = covariate_basis(removed, self.rows) if removed and len(self.rows) else None
        design = design.take(self.rows)
        pairs = [pair for pair in acquisition_pairs(design, task, min_share) if pair.counted] if len(design) else []
        if not pairs:
            raise Infeasible("no two acquisitions share enough subjects")
        site = np.zeros(len(design), dtype=np.int64) if design.site is None else codes(design.site)
        asked = [pair.target[np.bincount(site[pair.database])[site[pair.database]] > 1] for pair in pairs]
        subjects = np.unique(design.subject[np.concatenate(asked)])
        if not len(subjects):
            raise Infeasible("no subject has a rival from their site")
        self.n_subjects, self.units = len(subjects), draws.count_units(subjects) if draws else 0
        subsets = np.ones((1, len(design)))
        if draws and self.units >= MIN_UNITS:
            subsets = np.vstack([subsets, draws.halves[:, draws.positions(design.subject)]])
        self.matchings = [Matching(pair, site, subsets) for pair in pairs]
        chance = known_mean(np.array([matching.chance for matching in self.matchings]), axis=0)
        self.chance, self.half_chance = float(chance[0]), float(known_mean(chance[1:]))

    def score(self, similarity: Floats) -> Score:
        similarity = among(similarity, self.rows)
        if np.isnan(similarity.diagonal()).any():
            return Score(reason="in some scans all edges are equal, as in a complete binary graph")
        block = partial(block_of, similarity) if self.basis is None else Adjusted(similarity, self.basis).block
        accuracy = known_mean(np.array([matching.accuracy(block) for matching in self.matchings]), axis=0)
        halves = accuracy[1:].astype(np.float32) if len(accuracy) > 1 else None
        return Score(float(accuracy[0]), self.chance, self.n_subjects, self.units, halves, halves, self.half_chance)
