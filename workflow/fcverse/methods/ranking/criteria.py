"""What cells are ranked by, and what is known of a cell when it is ranked."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Floats

Singles = NDArray[np.float32]
"""Resampled scores are many, and far less exact than single precision."""


@dataclass(frozen=True)
class Criterion:
    words: str
    sign: int
    """1 if higher is better, -1 if lower is."""
    steady: Callable[[Floats], Floats] = np.asarray
    """The scale on which cells are compared: a rising function that makes the error of a score more nearly normal."""

    def merit(self, scores: Floats) -> Floats:
        return self.sign * self.steady(scores)


def _fisher(icc: Floats) -> Floats:
    return np.arctanh(np.clip(icc, -0.9999, 0.9999))


AS_IT_IS = Criterion("the score itself", 1)
CRITERIA = {
    "icc": Criterion("ICC", 1, _fisher),
    "icc_adjusted": Criterion("ICC adjusted for motion", 1, _fisher),
    "qcfc": Criterion("QC-FC", -1),
    "fingerprint": Criterion("fingerprint accuracy", 1),
    "fingerprint_adjusted": Criterion("fingerprint accuracy adjusted for motion", 1),
}


@dataclass(frozen=True, slots=True)
class Score:
    value: float = np.nan
    chance: float = np.nan
    n_subjects: int = 0
    n_units: int = 0
    """The independent subjects or families that inform it."""
    resampled: Singles | None = None
    """The score in each resample of its criterion's kind, whose spread is that of the score. None with few units."""
    halves: Singles | None = None
    """The score in each half-sample."""
    half_chance: float = np.nan
    reason: str = ""
    """Why it cannot be ranked."""


@dataclass(frozen=True)
class Contender:
    """A distinct cell."""

    id: str
    place: dict[str, str]
    scores: dict[tuple[str, str], Score]
    """By metric and criterion. A fingerprint's metric is the cell's own level of that axis."""
    flags: list[str] = field(default_factory=list)
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)
    """The place of each cell that is the same as this one, by its id."""
    noise: bool = False
    """Its parcels are phase-randomised."""
    apart: str = ""
    """Why it is scored on its own scans and not ranked, if so."""

    def score(self, metric: str, criterion: str) -> Score:
        own = self.place["metric"] if criterion.startswith("fingerprint") else metric
        return self.scores.get((own, criterion), Score())
