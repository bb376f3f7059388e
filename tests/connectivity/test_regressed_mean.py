"""Regressing out a mean of the parcels must not turn partial correlations into a constant near -1."""

import numpy as np
import pytest

import fcverse
from fcverse.core.errors import Infeasible
from fcverse.io.simulation.cohort import simulate_cohort

SERIES = simulate_cohort(parcels=24, frames=600, artifact=0).scan(0, 0, 0).series.astype(float)
UPPER = np.triu_indices(24, 1)


def regressed(weights, noise=0.0):
    centred = SERIES - SERIES.mean(axis=0)
    mean = (centred @ weights / weights.sum() + noise * np.random.default_rng(0).normal(size=len(centred)))[:, None]
    return centred - mean @ np.linalg.lstsq(mean, centred)[0]


@pytest.mark.parametrize("weights", [np.ones(24), np.linspace(1, 3, 24)], ids=["even", "by size"])
@pytest.mark.parametrize(
    "estimator", ["tikhonov", "shrinkage", "pca", "cautious_pca", "factor", "graphical_lasso", "ledoit_wolf", "rie"]
)
def test_the_edges_stay_close_to_those_before_the_regression(estimator, weights):
    before, after = (fcverse.estimate_fc(series, estimator)[UPPER] for series in (SERIES, regressed(weights)))
    assert abs(after.mean()) < 0.06
    assert np.corrcoef(before, after)[0, 1] > 0.75


def test_a_nearly_lost_mean_is_refused_rather_than_reported():
    with pytest.raises(Infeasible, match="almost no variance"):
        fcverse.estimate_fc(regressed(np.ones(24), noise=0.012), "shrinkage")
