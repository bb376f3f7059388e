"""Ranks with intervals that allow for the number of cells.

A cell is compared with all its rivals at once. The bound on the standardised differences is the quantile, over the
paired resamples, of the largest lead that chance gives any rival. So a cell that is truly best stays in the tied
set at the stated rate, however many rivals it has and however alike they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.methods.ranking.criteria import AS_IT_IS, Criterion, Score, Singles
from fcverse.methods.scores.features import known_mean

BLOCK = 32
DIGITS = 10
"""Scores that agree to so many places are equal."""


@dataclass(frozen=True)
class Ranking:
    rank: Ints
    low: Ints
    high: Ints

    @property
    def tied(self) -> Bools:
        return self.low == 1


def rank(scores: Sequence[Score], criterion: Criterion, confidence: float) -> Ranking:
    """A score that resampling says too little about is told from no other."""
    values = np.round([criterion.sign * score.value for score in scores], DIGITS)
    places = 1 + len(values) - np.searchsorted(np.sort(values), values, side="right")
    low, high = np.ones(len(values), dtype=np.int64), np.full(len(values), len(values))
    informed, deviations = _deviations(scores, criterion)
    if len(informed) > 1:
        from fcverse.methods.ranking.contrasts import extremes  # loads numba

        merit = criterion.merit(criterion.sign * values[informed])
        units = min(scores[cell].n_units for cell in informed)
        for first in range(0, len(informed), BLOCK):
            cells = informed[first : first + BLOCK]
            scale = np.empty((len(cells), len(informed)), dtype=np.float32)
            lead, lag = np.zeros((2, len(cells), deviations.shape[1]), dtype=np.float32)
            extremes(deviations, first, scale, lead, lag)
            z = (merit - merit[first : first + BLOCK, None]) * scale
            low[cells] += np.count_nonzero(z > _bound(lead, confidence, units), axis=1)
            high[cells] -= np.count_nonzero(-z > _bound(lag, confidence, units), axis=1)
    return Ranking(places, low, high)


def beats_chance(scores: Sequence[Score], criterion: Criterion, confidence: float) -> list[bool | None]:
    """Family-wise over these scores; None where resampling cannot say."""
    found: list[bool | None] = [None] * len(scores)
    informed, deviations = _deviations(scores, criterion)
    if len(informed):
        error = np.maximum(np.sqrt(np.mean(deviations**2, axis=1)), 1e-6)
        units = min(scores[cell].n_units for cell in informed)
        bound = _bound((deviations / error[:, None]).max(axis=0), confidence, units)
        value, chance = criterion.merit(np.array([(scores[cell].value, scores[cell].chance) for cell in informed]).T)
        for cell, above in zip(informed, (value - chance > np.maximum(bound, 0) * error).tolist(), strict=True):
            found[cell] = above
    return found


def standard_errors(scores: Sequence[Score]) -> Floats:
    errors = np.full(len(scores), np.nan)
    informed, deviations = _deviations(scores, AS_IT_IS)
    errors[informed] = np.sqrt(known_mean(deviations**2))
    return errors


def _deviations(scores: Sequence[Score], criterion: Criterion) -> tuple[Ints, Singles]:
    """The scores that most resamples give a value for, and their centred merit in each resample.

    Recentring removes the bias of a smaller sample. Half-samples need no other scaling: drawing m of n without
    replacement calls for the factor sqrt(m / (n - m)), which is 1.
    """
    drawn = np.array([cell for cell, score in enumerate(scores) if score.resampled is not None], dtype=np.int64)
    if not len(drawn):
        return drawn, np.empty((0, 0), dtype=np.float32)
    merit = criterion.merit(np.array([scores[cell].resampled for cell in drawn], dtype=np.float32))
    known = np.isfinite(merit)
    share = known.mean(axis=1)
    enough = share >= 0.5
    merit, known = merit[enough], known[enough]
    centred = np.where(known, merit - known_mean(merit)[:, None], 0) / np.sqrt(share[enough, None])
    return drawn[enough], centred.astype(np.float32)


def _bound(maxima: Singles, confidence: float, units: int) -> Floats:
    """The quantile over the last axis, widened from normal to t since standard errors come from the same subjects.

    Scores are built from products, whose heavy tails leave a standard error about half the usual degrees of freedom.
    """
    count = maxima.shape[-1]
    place = min(int(np.ceil(confidence * (count + 1))), count) - 1
    quantile = np.partition(maxima, place)[..., place : place + 1].astype(np.float64)
    return -stdtrit((units - 1) / 2, ndtr(-quantile))
