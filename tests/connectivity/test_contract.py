"""What every estimator in the registry must do."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fcverse import estimate_fc
from fcverse.core.errors import Infeasible, InputError
from fcverse.methods.connectivity.estimate import estimate, estimate_path, fit_cohort
from fcverse.methods.connectivity.registry import ESTIMATORS
from plain.gaussian_series import as_scans, chain_scans, chain_series

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ENTRIES = ESTIMATORS.entries
every_estimator = pytest.mark.parametrize("name", ENTRIES)
SCANS = chain_scans(3, 90, 6)


def run(name, scans, scan=None, **options):
    """The estimate of one scan, by default the first, with the fit of them all."""
    level = ESTIMATORS.resolve(name, **options)
    fit = fit_cohort(level.entry.fit, scans, level.options)
    return estimate(level.entry.function, scan or scans[0], level.options, fit), fit


def changed(change):
    return [replace(scan, series=change(scan.series)) for scan in SCANS]


def assert_valid(name, matrix):
    assert np.isfinite(matrix).all()
    assert_array_equal(matrix, matrix.T)
    assert not np.diag(matrix).any()
    assert not ENTRIES[name].bounded or np.abs(matrix).max() <= 1
    assert ENTRIES[name].signed or matrix.min() >= 0


@every_estimator
def test_gives_a_valid_matrix_and_json_parameters_and_leaves_its_input_alone(name):
    scans = changed(np.copy)
    found, fit = run(name, scans)
    assert_valid(name, found.matrix)
    assert found.matrix.shape == (6, 6)
    assert set(found.parameters) <= {"parameter", "value", "at_grid_end", "log_likelihood", "completion_error"}
    for parameters in (found.parameters, fit.parameters if fit else {}):
        assert json.loads(json.dumps(parameters, allow_nan=False)) == parameters
    assert_array_equal(scans[0].series, SCANS[0].series)
    assert_array_equal(estimate_fc([scan.series for scan in SCANS], name, tr=2)[0], found.matrix)


@every_estimator
def test_follows_the_order_of_the_parcels(name):
    order = [3, 0, 5, 1, 4, 2]
    moved = run(name, changed(lambda series: series[:, order]))[0].matrix
    assert_allclose(moved, run(name, SCANS)[0].matrix[np.ix_(order, order)], atol=1e-4)


@every_estimator
@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_ignores_offsets_and_units(name, unit):
    rescaled = run(name, changed(lambda series: (series + 1000 * np.arange(6)) * unit))[0].matrix
    assert_allclose(rescaled, run(name, SCANS)[0].matrix, atol=1e-5)


@every_estimator
def test_finds_a_planted_pair_in_a_scan_that_the_fit_has_not_seen(name):
    noise = np.random.default_rng(0).standard_normal((4, 300, 5))
    noise[:, :, 3] += np.array([0.3, 0.3, 0.3, 3])[:, None] * noise[:, :, 1]
    *cohort, stranger = as_scans(noise)
    matrix = run(name, cohort, stranger)[0].matrix
    assert np.unravel_index(matrix.argmax(), matrix.shape) == (1, 3)


@every_estimator
def test_common_options(name):
    scans = changed(lambda series: series * [1, -1, 1, 1, 1, 1])
    plain = run(name, scans)[0].matrix
    assert (plain.min() < 0) == ENTRIES[name].signed
    assert_array_equal(run(name, scans, negative="absolute")[0].matrix, np.abs(plain))
    assert_array_equal(run(name, scans, negative="zero")[0].matrix, plain.clip(0))
    if ENTRIES[name].bounded:
        assert_allclose(run(name, scans, fisher=True)[0].matrix, np.arctanh(plain))
    else:
        with pytest.raises(InputError, match="no Fisher z"):
            ESTIMATORS.resolve(name, fisher=True)


@every_estimator
def test_duplicate_parcels_give_the_strongest_edge_or_a_reason(name):
    scans = changed(lambda series: np.column_stack([series, series[:, 2]]))
    if name in ("partial", "group_shrinkage", "factor", "rie"):
        with pytest.raises(Infeasible, match="singular"):
            run(name, scans)
        return
    matrix = run(name, scans, fisher=ENTRIES[name].bounded)[0].matrix
    assert np.isfinite(matrix).all()
    assert name == "tangent" or matrix[2, 6] == matrix.max()


@every_estimator
def test_more_parcels_than_frames_give_a_valid_matrix_or_a_reason(name):
    scans = chain_scans(3, 24, 30)
    if name in ("partial", "rie"):
        with pytest.raises(Infeasible, match="frames"):
            run(name, scans)
    else:
        assert_valid(name, run(name, scans)[0].matrix)


@every_estimator
@pytest.mark.parametrize(("frames", "parcels"), [(3, 2), (4, 3), (12, 2), (13, 3), (24, 2)])
def test_tiny_scans_give_a_valid_matrix_or_a_reason(name, frames, parcels):
    try:
        assert_valid(name, run(name, chain_scans(2, frames, parcels))[0].matrix)
    except Infeasible as reason:
        assert frames < 24
        assert "frames" in str(reason)


@every_estimator
@pytest.mark.parametrize("value", [7.0, np.nan])
def test_a_broken_scan_is_refused_and_does_not_enter_the_fit(name, value):
    (broken,) = as_scans([np.where(np.arange(6) == 4, value, chain_series(90, 6, seed=9))], ["broken"])
    found, fit = run(name, [broken, *SCANS], SCANS[0])
    assert_allclose(found.matrix, run(name, SCANS)[0].matrix)
    assert fit is None or fit.parameters["n_scans"] == len(SCANS)
    with pytest.raises(Infeasible, match="constant or has a missing value"):
        run(name, SCANS, broken)


@every_estimator
def test_pairwise_is_declared(name):
    alone = run(name, changed(lambda series: series[:, :3]))[0].matrix
    assert np.allclose(alone, run(name, SCANS)[0].matrix[:3, :3]) == ENTRIES[name].pairwise


@every_estimator
def test_length_bias_is_declared(name):
    noise = np.random.default_rng(0).standard_normal((3, 600, 8))
    short, long = (run(name, as_scans(noise[:, :frames]))[0].matrix.sum() / 56 for frames in (60, 600))
    assert (min(short, long) > 0.03) == ENTRIES[name].length_biased
    assert name != "mi_time" or short > 1.2 * long


@pytest.mark.parametrize("name", [name for name, entry in ENTRIES.items() if entry.path])
def test_the_path_holds_the_tuned_matrix_and_each_fixed_one(name):
    tuned, fit = run(name, SCANS)
    matrices = dict(estimate_path(ENTRIES[name].path, SCANS[0], ESTIMATORS.resolve(name).options, fit))
    assert_array_equal(matrices[tuned.parameters["value"]], tuned.matrix)
    other = next(value for value in matrices if value != tuned.parameters["value"])
    found = run(name, SCANS, **{tuned.parameters["parameter"]: other})[0]
    assert_array_equal(matrices[other], found.matrix)
    assert (found.parameters["value"], found.parameters["at_grid_end"]) == (other, None)
    assert not np.allclose(found.matrix, tuned.matrix)


def test_jobs_import_nothing_heavy():
    functions = [text for entry in ENTRIES.values() for text in (entry.function, entry.fit, entry.path) if text]
    code = (
        f"import sys, fcverse.methods.connectivity.estimate as e; [e.load(name) for name in {functions}];"
        "print([name for name in ('pydantic', 'sklearn', 'nilearn', 'pandas', 'scipy.signal') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
