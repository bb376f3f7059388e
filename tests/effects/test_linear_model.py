"""The linear model against plain least squares."""

import numpy as np
import pytest

from fcverse.stats.linear import (
    covariate_basis,
    covariate_matrix,
    directions,
    leverage,
    residual,
    row_residuals,
    trained_basis,
)

RNG = np.random.default_rng(0)
AGE, SITE, VALUES = RNG.normal(1e6, 1, 30), np.array(list("ab" * 14 + "cc")), RNG.standard_normal((30, 4))
COVARIATES = {"age": AGE, "site": SITE, "months": 12 * (AGE - 1e6), "constant": np.full(30, 0.1)}
TERMS = np.column_stack([AGE - 1e6, SITE[:, None] == ["a", "b", "c"]])
HAT = TERMS @ np.linalg.pinv(TERMS)


def test_redundant_covariates_cost_nothing():
    basis = covariate_basis(COVARIATES, np.arange(30))
    assert basis.shape == (30, 4)
    assert residual(VALUES, basis) == pytest.approx(VALUES - HAT @ VALUES, abs=1e-8)
    assert pytest.approx(VALUES - HAT @ VALUES, abs=1e-8) == row_residuals(VALUES.T, basis).T
    assert leverage(basis) == pytest.approx(np.diag(HAT))


def test_what_the_covariates_explain_has_no_residual():
    basis, explained = covariate_basis({"site": SITE}, np.arange(30)), 0.1 + 0.7 * (SITE == "a")
    assert not row_residuals(explained[None], basis).any()
    assert np.isnan(directions(explained[:, None], basis)).all()


def test_a_training_fit_is_carried_to_the_rows_that_it_knows():
    train = np.arange(30) < 20
    basis, known = trained_basis(covariate_matrix(COVARIATES, np.arange(30)), train)
    expected = TERMS @ np.linalg.lstsq(TERMS[train], VALUES[train])[0]
    assert (known == (SITE != "c")).all()
    assert (basis @ (basis[train].T @ VALUES[train]))[known] == pytest.approx(expected[known], abs=1e-8)
