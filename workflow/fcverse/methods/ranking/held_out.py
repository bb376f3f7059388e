"""Chooses the best cell on half of the subjects, and scores it on the other half."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.methods.ranking.criteria import Criterion, Score


@dataclass(frozen=True)
class HeldOut:
    choosing: float
    held_out: float
    optimism: float
    win_share: Floats
    n_halves: int


def held_out(scores: Sequence[Score], criterion: Criterion) -> HeldOut | None:
    """Means over the half-samples. Cells that tie in a half share its win. None if there is nothing to choose."""
    drawn = [cell for cell, score in enumerate(scores) if score.halves is not None]
    if len(drawn) < 2:
        return None
    choosing = criterion.sign * np.array([scores[cell].halves for cell in drawn])
    other = choosing[:, np.arange(choosing.shape[1]) ^ 1]
    choosing = np.where(np.isfinite(choosing + other), choosing, -np.inf)
    best = choosing.max(axis=0)
    if not (usable := np.isfinite(best)).any():
        return None
    won = choosing[:, usable] >= best[usable] - 1e-6
    winners = won.sum(axis=0)
    there = float(best[usable].mean(dtype=np.float64))
    elsewhere = float(np.mean(other[:, usable].sum(axis=0, where=won, dtype=np.float64) / winners))
    share = np.full(len(scores), np.nan)
    share[drawn] = won @ (1 / winners) / len(winners)
    return HeldOut(criterion.sign * there, criterion.sign * elsewhere, there - elsewhere, share, len(winners))
