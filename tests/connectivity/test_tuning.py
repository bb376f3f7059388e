"""How parameters are chosen, and how the result is scored."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.covariance import ShrunkCovariance
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fcverse import estimate_fc
from fcverse.core.errors import Infeasible
from fcverse.methods.connectivity import tuning
from fcverse.methods.connectivity.estimate import estimate, fit_cohort
from fcverse.methods.connectivity.graphical_lasso import GraphicalLasso
from fcverse.methods.connectivity.group_shrinkage import GroupShrinkage
from fcverse.methods.connectivity.held_out import folds, log_likelihood, split
from fcverse.methods.connectivity.pca import CautiousPca, Pca
from fcverse.methods.connectivity.registry import ESTIMATORS
from fcverse.methods.connectivity.rie import Rie
from fcverse.methods.connectivity.shrinkage import ALPHAS, Shrinkage
from fcverse.methods.connectivity.tikhonov import OnCorrelation
from fcverse.methods.connectivity.tridiagonal import Tridiagonal
from plain.gaussian_series import as_scans, chain_precision, chain_scans, chain_series

REGULARISED = [name for name, entry in ESTIMATORS.entries.items() if entry.path or name == "ledoit_wolf"]


def estimates(name, scans, **options):
    level = ESTIMATORS.resolve(name, **options)
    fit = fit_cohort(level.entry.fit, scans, level.options)
    return [estimate(level.entry.function, scan, level.options, fit) for scan in scans]


def grid_search(series, splitter):
    pipeline = make_pipeline(StandardScaler(), ShrunkCovariance())
    return GridSearchCV(pipeline, {"shrunkcovariance__shrinkage": ALPHAS}, cv=splitter).fit(series)


def test_tuning_is_scikit_learns_grid_search_over_contiguous_folds():
    series = chain_series(101, 15, memory=0.6)
    search = grid_search(series, KFold(6))
    assert_allclose(tuning.cross_validate(Shrinkage(), series, ALPHAS), search.cv_results_["mean_test_score"])
    assert estimates("shrinkage", as_scans([series]))[0].parameters["value"] == ALPHAS[search.best_index_]


def test_held_out_scores_come_from_a_model_tuned_without_the_last_fifth():
    series = chain_series(100, 15, memory=0.6)
    series[80:] = np.random.default_rng(1).standard_normal((20, 15)) * 4
    found = estimates("shrinkage", as_scans([series]))[0].parameters
    search = grid_search(series[:80], KFold(6))
    assert found["value"] != ALPHAS[search.best_index_]
    scaler, model = search.best_estimator_
    held, matrix = scaler.transform(series[80:]), model.covariance_
    assert found["log_likelihood"] == pytest.approx(stats.multivariate_normal(cov=matrix).logpdf(held).mean())
    errors = []
    for i in range(15):
        rest = np.arange(15) != i
        errors.append(held[:, i] - held[:, rest] @ np.linalg.solve(matrix[np.ix_(rest, rest)], matrix[rest, i]))
    assert found["completion_error"] == pytest.approx(np.abs(errors).mean())


def test_held_out_scores_are_missing_where_only_the_whole_scan_can_be_fitted():
    assert estimates("partial", chain_scans(1, 22, 20))[0].parameters == {
        "log_likelihood": None,
        "completion_error": None,
    }


@pytest.mark.parametrize(
    "family",
    [Shrinkage(), OnCorrelation(), Pca(), CautiousPca(), Rie(), GroupShrinkage(np.linalg.inv(chain_precision(20)))],
)
def test_one_decomposition_scores_the_grid_as_one_inverse_per_value_does(family):
    grid, series = family.grid(20), chain_series(70, 20)
    expected = tuning.Family.likelihoods(family, split(series, 10, 25), grid)
    assert np.isfinite(expected).all()
    assert_allclose(family.likelihoods(split(series, 10, 25), grid), expected)


@pytest.mark.parametrize("n", [2, 3, 4, 5, 8, 9, 31, 70])
@pytest.mark.parametrize("kind", ["full", "singular", "diagonal"])
def test_the_tridiagonal_form_keeps_eigenvalues_and_likelihoods(n, kind):
    rng = np.random.default_rng(n)
    root, frames = rng.standard_normal((n, 2 * n if kind == "full" else n // 2)), rng.standard_normal((11, n))
    matrix = np.diag(np.arange(1.0, n + 1)) if kind == "diagonal" else root @ root.T
    reduced, (values, vectors) = Tridiagonal(matrix), np.linalg.eigh(matrix)
    assert_allclose(reduced.eigenvalues(0, n - 1), values, atol=1e-11)
    assert reduced.count_below(values[-1] * 0.999999) == n - 1
    found, rows = reduced.eigenpairs(0, n - 1)
    assert_allclose(rows.T * found @ rows, matrix, atol=1e-10)
    assert_allclose(rows @ rows.T, np.eye(n), atol=1e-10)
    assert abs(reduced.eigenpairs(n - 1, n - 1)[1][0] @ vectors[:, -1]) == pytest.approx(1)
    expected = stats.multivariate_normal(cov=0.7 * matrix + 0.01 * np.eye(n)).logpdf(frames).mean()
    assert_allclose(reduced.likelihoods(frames, np.array([0.7]), np.array([0.01])), expected)


def test_a_fold_is_standardised_by_its_training_frames_alone_even_beside_a_spike():
    series = chain_series(50, 5) + 1e4
    series[3] *= 1e9
    for sample, block in zip(folds(series, 6), np.array_split(np.arange(50), 6), strict=True):
        train = np.delete(series, block, axis=0)
        assert_allclose(sample.observed, np.corrcoef(train.T), atol=1e-10)
        assert_allclose(sample.held, (series[block] - train.mean(axis=0)) / train.std(axis=0), atol=1e-9)
    series[9:, 2] = 0.1
    with pytest.raises(Infeasible, match="constant once a block"):
        next(folds(series, 6))


@pytest.mark.parametrize("name", REGULARISED)
def test_regularised_beats_raw_when_frames_are_few(name):
    scans, truth = chain_scans(3, 60, 30), np.eye(30) - chain_precision(30)
    for ours, raw in zip(estimates(name, scans), estimates("partial", scans), strict=True):
        assert ours.parameters["log_likelihood"] > raw.parameters["log_likelihood"] + 5
        assert ours.parameters["completion_error"] < raw.parameters["completion_error"]
        assert np.linalg.norm(ours.matrix - truth) < np.linalg.norm(raw.matrix - truth)


def test_graphical_lasso_recovers_a_sparse_precision():
    matrix = estimate_fc(chain_series(300, 20), "graphical_lasso")
    linked = np.eye(20) - chain_precision(20) > 0
    assert matrix[linked].min() > np.abs(matrix[~linked]).max()
    assert np.mean(matrix[~linked] == 0) > 0.5


def test_shuffled_folds_choose_too_little_shrinkage_and_contiguous_ones_do_not():
    """The best alpha is the one under which a long, fresh series is most likely."""
    shuffled, contiguous = [], []
    for seed in range(5):
        series = chain_series(400, 40, seed, memory=0.9)
        sample = split(np.vstack([series, chain_series(5000, 40, 100 + seed)]), 400, 5400)
        best = ALPHAS[np.argmax([log_likelihood(Shrinkage().precision(sample, a), sample.held) for a in ALPHAS])]
        contiguous.append(tuning.tune(Shrinkage(), series, None)["value"] / best)
        shuffled.append(tuning.tune(Shrinkage(), np.random.default_rng(seed).permutation(series), None)["value"] / best)
    assert max(shuffled) < 0.1
    assert min(contiguous) > 0.6 and max(contiguous) < 2.2


def test_a_choice_at_an_end_of_the_grid_is_flagged():
    (white,) = estimates("shrinkage", as_scans(np.random.default_rng(0).standard_normal((1, 60, 20))))
    (chain,) = estimates("shrinkage", chain_scans(1, 200, 20))
    assert (white.parameters["value"], white.parameters["at_grid_end"]) == (ALPHAS[-1], True)
    assert chain.parameters["at_grid_end"] is False


def test_tikhonov_takes_the_alpha_with_the_best_likelihood_over_all_scans():
    scans = as_scans([chain_series(frames, 15, frames) for frames in (24, 60, 900)])
    grid = OnCorrelation().grid(15)
    scores = np.array([tuning.cross_validate(OnCorrelation(), scan.series, grid) for scan in scans])
    assert len(set(scores.argmax(axis=1))) == 3
    assert {found.parameters["value"] for found in estimates("tikhonov", scans)} == {grid[scores.sum(axis=0).argmax()]}


def test_the_slow_search_stops_early_at_the_value_that_a_full_one_finds():
    scans, grid = chain_scans(2, 80, 10), GraphicalLasso().grid(10)
    scores = sum(tuning.cross_validate(GraphicalLasso(), scan.series, grid) for scan in scans)
    assert tuning.fit_slow(GraphicalLasso(), scans, None).parameters["value"] == grid[scores.argmax()]


def test_the_slow_search_reads_twelve_scans_and_lists_values_that_fail():
    class Fragile(tuning.Family):
        parameter = "alpha"

        def grid(self, parcels):
            return [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]

        def precision(self, sample, value):
            if value < 0.65:
                raise Infeasible("too small")
            return Shrinkage().precision(sample, value)

    class Watched(list):
        def __getitem__(self, index):
            read.add(index)
            return super().__getitem__(index)

    read = set()
    found = tuning.fit_slow(Fragile(), Watched(chain_scans(34, 100, 5)), None).parameters
    assert read == set(range(0, 34, 3))
    assert found == {
        "parameter": "alpha",
        "value": 0.7,
        "at_grid_end": True,
        "failed_values": [0.6, 0.5],
        "n_scans": 12,
    }


def test_group_shrinkage_is_never_tuned_or_scored_against_the_same_subject():
    own = chain_series(60, 20) * np.random.default_rng(0).choice([-1, 1], 20)
    others = [chain_series(60, 20, seed) for seed in (1, 2)]
    alone = estimates("group_shrinkage", as_scans([own, *others], "abc"))[0].parameters
    with_copies = estimates("group_shrinkage", as_scans([own, own, own, *others], "aaabc"))[0].parameters
    mislabelled = estimates("group_shrinkage", as_scans([own, own, own, *others], "axybc"))[0].parameters
    assert with_copies == pytest.approx(alone)
    assert mislabelled["log_likelihood"] > alone["log_likelihood"] + 3

    target = np.mean([np.corrcoef(one.T) for one in others], axis=0)
    assert alone["value"] == tuning.tune(GroupShrinkage(target), own, None)["value"]


def test_group_shrinkage_builds_every_matrix_with_one_target():
    scans = as_scans([chain_series(60, 10, seed) for seed in range(4)], "aabc")
    target = np.mean([np.corrcoef(scan.series.T) for scan in scans], axis=0)
    for scan, found in zip(scans, estimates("group_shrinkage", scans), strict=True):
        alpha = found.parameters["value"]
        precision = np.linalg.inv((1 - alpha) * np.corrcoef(scan.series.T) + alpha * target)
        assert found.matrix[2, 7] == pytest.approx(-precision[2, 7] / np.sqrt(precision[2, 2] * precision[7, 7]))


def test_group_shrinkage_needs_another_subject():
    with pytest.raises(Infeasible, match="at least one other subject"):
        estimate_fc([chain_series(60, 5, seed) for seed in range(2)], "group_shrinkage", subjects=["a", "a"])
