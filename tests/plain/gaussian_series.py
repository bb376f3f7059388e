"""Seeded Gaussian series with a known, sparse precision matrix."""

import numpy as np
from scipy import signal

from fcverse.methods.connectivity.scan import CLASSIC_BAND, Scan


def chain_precision(parcels):
    """Each parcel depends on its two neighbours only, with a partial correlation of 0.45."""
    return np.eye(parcels) - 0.45 * (np.eye(parcels, k=1) + np.eye(parcels, k=-1))


def chain_series(frames, parcels, seed=0, memory=0.0):
    """`memory` is the correlation of one frame with the next."""
    noise = np.random.default_rng(seed).standard_normal((frames + 100, parcels))
    noise = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)[100:]
    return noise @ np.linalg.cholesky(np.linalg.inv(chain_precision(parcels))).T


def as_scans(series, subjects=None):
    return [
        Scan(one, 2.0, CLASSIC_BAND, str(name))
        for one, name in zip(series, subjects or range(len(series)), strict=True)
    ]


def chain_scans(count, frames, parcels):
    return as_scans([chain_series(frames, parcels, seed) for seed in range(count)])
