import numpy as np
import pandas as pd
import pytest
from neuroCombat import neuroCombat

from fcverse.core.errors import Infeasible
from fcverse.methods.harmonise.combat import fit_combat
from fcverse.methods.harmonise.site_left import site_left
from plain.sites import at_sites, design


def cohort(sizes, size=1.0, seed=0):
    """Sites that differ in age too, which has an effect of its own."""
    rng, site = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    age, sex = 30 + 4 * site + 5 * rng.normal(size=len(site)), rng.choice(["F", "M"], len(site))
    edges = at_sites(rng.normal(size=(len(site), 150)), site, rng, size) + 0.1 * age[:, None] * np.linspace(0, 1, 150)
    return edges, design(len(site), site=site.astype(str), covariates={"age": age, "sex": sex})


def harmonised(edges, scans, train=None):
    fit = fit_combat(edges.__getitem__, scans, train)
    return np.array([fit.apply(*scan) for scan in enumerate(edges)])


@pytest.mark.parametrize("keep", [True, False])
def test_combat_equals_neurocombat(keep):
    edges, scans = cohort([40, 3, 12, 25])
    covariates = dict(scans.covariates)
    if not keep:
        scans.covariates.clear()
    kinds = {"categorical_cols": ["sex"], "continuous_cols": ["age"]} if keep else {}
    expected = neuroCombat(edges.T, pd.DataFrame(covariates | {"site": scans.site}), "site", **kinds)["data"].T
    np.testing.assert_allclose(harmonised(edges, scans), expected, atol=1e-4)


def test_a_subject_counts_once_however_many_scans_they_have():
    edges, scans = cohort([20, 8, 12])
    rows = np.r_[:40, :25, :5]
    np.testing.assert_allclose(harmonised(edges[rows], scans.take(rows)), harmonised(edges, scans)[rows], atol=1e-9)


def test_a_tiny_site_is_left_as_it_is_and_changes_no_other():
    edges, scans = cohort([20, 15, 2, 1])
    rows = np.r_[:38, 35:38]  # four scans, but only two subjects
    found = harmonised(edges[rows], scans.take(rows))
    np.testing.assert_array_equal(found[35:], edges[rows][35:])
    np.testing.assert_allclose(found[:35], harmonised(edges[:35], scans.take(np.arange(35))), atol=1e-9)
    with pytest.raises(Infeasible, match="two sites with at least 3"):
        harmonised(edges[20:], scans.take(np.arange(20, 38)))


def test_held_out_scans_and_those_without_a_covariate_are_harmonised_but_not_fitted_on():
    edges, scans = cohort([30, 30])
    train = np.arange(60) % 2 == 0
    found = harmonised(edges, scans, train)
    np.testing.assert_allclose(found[train], harmonised(edges[train], scans.take(train)), atol=1e-9)
    scans.covariates["age"][~train] = np.nan
    unknown = harmonised(edges, scans)
    np.testing.assert_allclose(unknown[train], found[train], atol=1e-9)
    assert np.abs(unknown - found)[~train].mean() < 0.15 * np.abs(edges - found)[~train].mean()


def test_constant_edges_stay_and_a_covariate_that_follows_from_the_site_goes_with_it():
    edges, scans = cohort([20, 20, 20])
    expected = harmonised(edges, scans)
    scans.covariates["tr"] = np.repeat([0.8, 2.1, 2.1], 20)
    found = harmonised(np.column_stack([edges, np.zeros(60), np.full(60, 0.3)]), scans)
    np.testing.assert_allclose(found, np.column_stack([expected, np.zeros(60), np.full(60, 0.3)]), atol=1e-9)


def test_site_is_told_before_combat_and_not_after_and_never_from_the_covariates():
    def left(edges, scans, combat=False):
        refit = (lambda train: harmonised(edges, scans, train).__getitem__) if combat else None
        return site_left(scans, (harmonised(edges, scans) if combat else edges).__getitem__, refit, 0)

    edges, scans = cohort([90, 40, 30, 20, 4])
    before, after, alike = left(edges, scans), left(edges, scans, True), left(*cohort([90, 40, 30, 20], size=0))
    assert (before.n_sites, before.n_subjects, before.chance) == (4, 180, 0.25)
    assert before.site_accuracy > 0.8
    assert before.site_variance > 0.1
    assert max(after.site_accuracy, alike.site_accuracy) < 0.33
    assert after.site_variance < 0.005
    assert abs(alike.site_variance) < 0.005
