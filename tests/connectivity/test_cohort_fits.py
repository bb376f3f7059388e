"""Tangent space against nilearn, and the memory of every cohort-wide fit."""

import tracemalloc
from collections.abc import Sequence

import numpy as np
import pytest
from nilearn.connectome import ConnectivityMeasure
from numpy.testing import assert_allclose

from fcverse import estimate_fc
from fcverse.core.errors import Infeasible
from fcverse.methods.connectivity import tangent
from fcverse.methods.connectivity.estimate import estimate, fit_cohort
from fcverse.methods.connectivity.registry import ESTIMATORS
from fcverse.methods.connectivity.scan import CLASSIC_BAND, Scan
from plain.gaussian_series import as_scans, chain_series


@pytest.mark.parametrize("cache_bytes", [0, 2000, tangent.CACHE_BYTES])
def test_tangent_is_nilearn_for_the_cohort_and_for_a_new_scan(cache_bytes, monkeypatch):
    monkeypatch.setattr(tangent, "CACHE_BYTES", cache_bytes)
    series = [chain_series(40 + 20 * seed, 10, seed) * np.arange(1, 11) ** (seed / 4) for seed in range(6)]
    theirs = ConnectivityMeasure(kind="tangent").fit(series[:5])
    scans, level = as_scans(series), ESTIMATORS.resolve("tangent")
    fit = fit_cohort(level.entry.fit, scans[:5], level.options)
    assert fit.parameters["converged"]
    assert_allclose(fit.arrays["reference"], theirs.mean_, atol=1e-10)
    ours = [estimate(level.entry.function, scan, level.options, fit).matrix for scan in scans]
    assert_allclose(ours, theirs.transform(series) * (1 - np.eye(10)), atol=1e-10)


@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
def test_tangent_is_nilearn_on_real_scans(data):
    series = [np.load(file).astype(float) for file in sorted((data / "hcp60/timeseries").glob("*.npy"))[::80]]
    theirs = ConnectivityMeasure(kind="tangent").fit_transform(series)
    assert_allclose(estimate_fc(series, "tangent"), theirs * (1 - np.eye(119)), atol=1e-9)


def test_tangent_of_one_scan_is_refused_rather_than_zero():
    with pytest.raises(Infeasible, match="at least 2 scans"):
        estimate_fc(chain_series(50, 4), "tangent")


class MadeOnAccess(Sequence):
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return Scan(np.random.default_rng(index).standard_normal((120, 40)), 2.0, CLASSIC_BAND, str(index))


@pytest.mark.parametrize(
    ("name", "options"),
    [("tangent", {}), ("group_shrinkage", {}), ("tikhonov", {}), ("tikhonov", {"rule": "mean_precision"})],
)
def test_a_fit_keeps_no_matrix_per_scan(name, options, monkeypatch):
    monkeypatch.setattr(tangent, "CACHE_BYTES", 20_000)
    level, peaks = ESTIMATORS.resolve(name, **options), []
    for count in (3, 3, 23):
        tracemalloc.start()
        fit_cohort(level.entry.fit, MadeOnAccess(count), level.options)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / 20 < 40 * 40 * 8 / 4


@pytest.mark.parametrize("name", [name for name, entry in ESTIMATORS.entries.items() if entry.fit])
@pytest.mark.parametrize("series", [[], [np.ones((50, 3))]])
def test_a_cohort_with_no_usable_scan(name, series):
    level = ESTIMATORS.resolve(name)
    with pytest.raises(Infeasible, match="no scan can be fitted"):
        fit_cohort(level.entry.fit, as_scans(series), level.options)
