"""Ledoit and Wolf's shrinkage, whose strength comes from a formula and needs no tuning."""

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.methods.connectivity.held_out import Sample, held_out_scores, split
from fcverse.methods.connectivity.precision import invert, partial_correlation
from fcverse.methods.connectivity.regressed_mean import unless_swamped
from fcverse.methods.connectivity.scan import Estimate, Scan


def shrunk_covariance(series: Floats) -> tuple[Floats, float]:
    """(1 - alpha) S + alpha x the mean variance x I, and alpha: S's sampling variance over its distance from that."""
    centred = series - series.mean(axis=0)
    frames, parcels = centred.shape
    covariance = centred.T @ centred / frames
    target = np.eye(parcels) * np.trace(covariance) / parcels
    noise = (np.mean(np.einsum("ti,ti->t", centred, centred) ** 2) - np.sum(covariance**2)) / frames
    distance = np.sum((covariance - target) ** 2)
    alpha = float(np.clip(noise / distance, 0, 1)) if distance else 0.0
    return (1 - alpha) * covariance + alpha * target, alpha


def _precision(sample: Sample) -> tuple[Floats, float]:
    alpha = shrunk_covariance(sample.train)[1]
    return invert((1 - alpha) * sample.correlation + alpha * np.eye(len(sample.sd))), alpha


def ledoit_wolf(scan: Scan) -> Estimate:
    precision, alpha = _precision(split(scan.series))
    scores = held_out_scores(scan.series, lambda sample: _precision(sample)[0])
    chosen = {"parameter": "alpha", "value": alpha, "at_grid_end": None}
    return Estimate(unless_swamped(partial_correlation(precision)), chosen | scores)
