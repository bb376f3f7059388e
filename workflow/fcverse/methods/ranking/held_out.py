"""Chooses a pipeline on half of the subjects, and scores it on the other half."""

from dataclasses import dataclass

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.methods.ranking.scores import Singles
from fcverse.methods.scores.features import known_median


@dataclass(frozen=True)
class HeldOut:
    """Means over the half-samples."""

    choosing: float
    """The score of a half's winner in that half."""
    held_out: float
    """Its score in the other half."""
    median: float
    """The score of the median pipeline in the other half."""
    win_share: Floats
    n_halves: int


def held_out(halves: Singles, merit: Singles) -> HeldOut | None:
    """Both are pipelines x half-samples, and the highest merit wins; a tie is shared. None if there is no choice."""
    other = halves[:, np.arange(halves.shape[1]) ^ 1]
    known = np.isfinite(halves + other + merit)
    if np.count_nonzero(known.any(axis=1)) < 2:
        return None
    usable = known.any(axis=0)
    merit, halves, other = np.where(known, merit, -np.inf)[:, usable], halves[:, usable], other[:, usable]
    won = merit >= merit.max(axis=0) - 1e-6
    winners = won.sum(axis=0)
    there, elsewhere = (np.mean(x.sum(axis=0, where=won, dtype=np.float64) / winners) for x in (halves, other))
    share = np.where(known.any(axis=1), won @ (1 / winners) / len(winners), np.nan)
    return HeldOut(float(there), float(elsewhere), float(known_median(other.T).mean()), share, len(winners))
