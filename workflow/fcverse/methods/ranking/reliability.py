"""The ICC of many metrics at once, in the whole sample and in every resample."""

from functools import lru_cache

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.errors import Infeasible
from fcverse.methods.ranking.criteria import Score
from fcverse.methods.ranking.draws import MIN_UNITS, Draws
from fcverse.methods.scores.features import by_pattern, known_mean, slices
from fcverse.methods.scores.icc import MIN_SUBJECTS, icc_of
from fcverse.methods.scores.reliability import FITS, WITHOUT_OCCASION, Model, build_model
from fcverse.stats.design import Covariates, Design

CONSTANT = "the value is constant, or follows from what it is adjusted for"
GAPS = "every node or edge lacks a value in some scan, so it cannot be resampled with the others"


class Icc:
    """Raises Infeasible if these scans can give no ICC."""

    def __init__(self, design: Design, task: str, model: str, covariates: Covariates, draws: Draws | None) -> None:
        self.design, self.model, self.covariates = design, model, covariates
        self.usable = (design.task == task) & design.complete(covariates)
        self._fit = lru_cache(maxsize=64)(self._build)
        if isinstance(whole := self._fit(self.usable.tobytes()), str):
            raise Infeasible(whole)
        self.whole = whole
        self.subjects, scans = np.unique(design.subject[self.usable], return_counts=True)
        self.units = draws.count_units(self.subjects[scans > 1]) if draws else 0
        self.draws = draws if self.units >= MIN_UNITS else None

    def _build(self, known: bytes) -> tuple[Model, Ints, int] | str:
        rows = np.flatnonzero(np.frombuffer(known, dtype=bool))
        if len(rows) < 2 * MIN_SUBJECTS:
            return f"only {len(rows)} scans have a value and every covariate"
        design, covariates = self.design.take(rows), {name: column[rows] for name, column in self.covariates.items()}
        try:
            model = build_model(FITS.get(self.model, self.model), design, covariates)
        except Infeasible as reason:
            return str(reason)
        return model, rows, len(np.unique(design.subject))

    def _icc(self, model: Model, values: Floats, weights: Floats) -> Floats:
        return icc_of(model.components(values, weights), self.model not in WITHOUT_OCCASION)

    def estimate(self, values: Floats) -> Floats:
        """1 x features, from scans x features."""
        icc = np.full((1, values.shape[1]), np.nan)
        for known, columns in by_pattern(values):
            if not isinstance(fit := self._fit((known & self.usable).tobytes()), str):
                model, rows, subjects = fit
                icc[:, columns] = self._icc(model, values[:, columns][rows], np.ones((1, subjects)))
        return icc

    def scores(self, estimates: Floats, sample: Floats) -> list[Score]:
        """`estimates` is 1 x metrics x features, and `sample` is scans x metrics x features to resample."""
        values, n = known_mean(estimates[0]).tolist(), len(self.subjects)
        if self.draws is None:
            return [Score(value, 0.0, n, self.units, reason=CONSTANT * (value != value)) for value in values]
        count = len(self.draws.bootstrap)
        weights = np.vstack([self.draws.bootstrap, self.draws.halves])[:, self.draws.positions(self.subjects)]
        model, rows, _ = self.whole
        features = sample[rows].reshape(len(rows), -1)
        icc = np.empty((features.shape[1], len(weights)), dtype=np.float32)
        for columns in slices(features.shape[1], len(weights)):
            icc[columns] = self._icc(model, features[:, columns], weights).T
        means = known_mean(icc.reshape(len(values), -1, len(weights)), axis=1).astype(np.float32)
        return [
            Score(value, 0.0, n, self.units, drawn[:count], drawn[count:], 0.0, why_unranked(value, drawn))
            for value, drawn in zip(values, means, strict=True)
        ]


def why_unranked(value: float, drawn: Floats) -> str:
    return CONSTANT if value != value else GAPS if np.isnan(drawn).all() else ""
