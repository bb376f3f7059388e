import numpy as np
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from fcverse.methods.prediction.accuracy import separation
from fcverse.methods.prediction.edges import gram
from fcverse.methods.prediction.holdout import Holdout
from fcverse.methods.prediction.ridge import Ridge
from fcverse.stats.linear import matrix_basis
from plain.cpm import tuned_ridge


def cohort(n, n_edges):
    """Outcomes with strong, weak and no signal, which want different penalties."""
    rng = np.random.default_rng(0)
    edges = 0.5 + rng.normal(size=(n_edges, n)) + rng.normal(size=(n_edges, 2)) @ rng.normal(size=(2, n))
    signal = edges[:5].sum(axis=0)
    return edges, 100 + np.array([[3], [0.3], [0]]) * signal + rng.normal(size=(3, n))


def held_out(edges, outcomes, covariates, families, train):
    holdout, products = Holdout(edges, np.arange(len(train)), covariates, train), gram(edges)
    ridge = holdout.ridge(products, families)
    return ridge, holdout.predict_ridge(outcomes, ridge, ridge.fit(outcomes[:, train])[0], products)


@pytest.mark.parametrize("n_edges", [12, 90])
def test_ridge_equals_scikit_learn_tuned_inside_each_training_set(n_edges):
    edges, outcomes = cohort(30, n_edges)
    none, everyone, train = np.empty((30, 0)), np.arange(30), np.arange(30) % 3 > 0
    ridge = Ridge(gram(edges), matrix_basis(none), everyone, n_edges)
    expected = [cross_val_predict(RidgeCV(ridge.penalties), edges.T, y, cv=LeaveOneOut()) for y in outcomes]
    np.testing.assert_allclose(ridge.leave_out(outcomes).on_scale_of(outcomes).predicted[0], expected)

    ridge, found = held_out(edges, outcomes, none, everyone, train)
    peer = RidgeCV(ridge.penalties, alpha_per_target=True).fit(edges.T[train], outcomes.T[train])
    assert len(set(peer.alpha_)) > 1
    np.testing.assert_allclose(found.on_scale_of(outcomes).predicted[0][:, ~train], peer.predict(edges.T[~train]).T)


def test_with_covariates_and_families_ridge_equals_a_refit_in_both_loops():
    edges, outcomes = cohort(20, 24)
    families = np.random.default_rng(0).permutation(np.repeat(np.arange(11), [1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3]))
    covariates = np.column_stack([np.arange(20) % 2, np.cos(np.arange(20))])
    ridge = Ridge(gram(edges), matrix_basis(covariates), families, 24)
    found = ridge.leave_out(outcomes[:2])
    for outcome, errors in zip(outcomes, found.observed - found.predicted[0], strict=False):
        for test in families == np.arange(11)[:, None]:
            expected = tuned_ridge(edges, outcome, covariates, families, ~test, ridge.penalties)
            np.testing.assert_allclose(errors[test], expected[test], atol=1e-8)

    train = families % 3 > 0
    ridge, found = held_out(edges, outcomes, covariates, families, train)
    expected = [tuned_ridge(edges, y, covariates, families, train, ridge.penalties)[~train] for y in outcomes]
    np.testing.assert_allclose((found.observed - found.predicted[0])[:, ~train], expected, atol=1e-8)


def test_a_site_of_one_family_is_not_predicted_and_changes_no_other_prediction():
    edges, outcomes = cohort(30, 40)
    families, alone = np.arange(30) // 2, np.arange(30) == 29
    whole = Ridge(gram(edges), matrix_basis(alone[:, None] * 1.0), families, 40)
    without = Ridge(gram(edges[:, :29]), matrix_basis(np.empty((29, 0))), families[:29], 40)
    found, expected = whole.leave_out(outcomes).predicted[0], without.leave_out(outcomes[:, :29]).predicted[0]
    assert np.isnan(found[:, 29]).all()
    np.testing.assert_allclose(found[:, :29], expected, atol=1e-8)


def test_auc_and_balanced_accuracy_equal_scikit_learn():
    members = np.arange(75) < 15
    scores = (np.random.default_rng(0).normal(size=75) + members).round(1)
    expected = roc_auc_score(members, scores), balanced_accuracy_score(members, scores > 0)
    assert separation(scores, members) == pytest.approx(expected)
