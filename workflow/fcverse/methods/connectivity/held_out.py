"""Scores a precision matrix on frames that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.methods.connectivity.regressed_mean import lost_direction, with_variance

HELD_SHARE = 0.2


@dataclass(frozen=True)
class Sample:
    """Frames to fit on and frames to score on, both standardised by the mean and SD of the first."""

    train: Floats
    held: Floats
    sd: Floats

    @cached_property
    def observed(self) -> Floats:
        """The correlation of the training frames."""
        return self.train.T @ self.train / len(self.train)

    @cached_property
    def observed_spectrum(self) -> tuple[Floats, Floats]:
        """Its eigenvalues, rising, and its eigenvectors as columns."""
        return _spectrum(self.observed)

    @cached_property
    def correlation(self) -> Floats:
        """What a regularised estimator starts from: as observed, but for the variance of a regressed mean."""
        direction = lost_direction(*self.observed_spectrum)
        return self.observed if direction is None else with_variance(self.observed, direction)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        return self.observed_spectrum if self.correlation is self.observed else _spectrum(self.correlation)


def _spectrum(correlation: Floats) -> tuple[Floats, Floats]:
    eigenvalues, vectors = np.linalg.eigh(correlation)
    return np.maximum(eigenvalues, 0), vectors


def split(series: Floats, start: int = 0, stop: int = 0) -> Sample:
    """Hold out the frames from `start` up to `stop`; by default, none."""
    train = np.concatenate([series[:start], series[stop:]])
    if len(train) < 2 or not np.ptp(train, axis=0).all():
        raise Infeasible("a parcel is constant once a block of frames is held out")
    mean = train.mean(axis=0)
    train -= mean
    sd = np.sqrt(np.einsum("ti,ti->i", train, train) / len(train))
    train /= sd
    return Sample(train, (series[start:stop] - mean) / sd, sd)


def log_likelihood(precision: Floats, frames: Floats) -> float:
    """The mean Gaussian log density of a frame, in nats."""
    distance = np.vdot(frames @ precision, frames) / len(frames)
    return float(np.linalg.slogdet(precision)[1] - distance - len(precision) * np.log(2 * np.pi)) / 2


def completion_error(precision: Floats, frames: Floats) -> float:
    """The mean absolute error, in SDs, of predicting each parcel from all the others in the same frame."""
    return float(np.abs(frames @ precision / np.diag(precision)).mean())


def held_out_scores(series: Floats, fit: Callable[[Sample], Floats]) -> dict[str, float | None]:
    """Both scores on the last fifth of the frames, for the precision that `fit` makes of the rest.

    They are None where the rest cannot be fitted, as when it has fewer frames than there are parcels.
    """
    try:
        sample = split(series, round(len(series) * (1 - HELD_SHARE)), len(series))
        precision = fit(sample)
    except Infeasible:
        return {"log_likelihood": None, "completion_error": None}
    return {
        "log_likelihood": log_likelihood(precision, sample.held),
        "completion_error": completion_error(precision, sample.held),
    }
