"""Permutations and sign flips."""

import numpy as np
import pytest

from fcverse.stats.permutations import permutations, restricted, share_at_least, sign_flips, site_strata

FAMILY = np.repeat(np.arange(12), [1, 2, 3] * 4)


def test_permutations_keep_sites_and_families():
    site = np.where(np.isin(np.arange(24), [4, 10]), 2, FAMILY // 6)
    donors = permutations(site, FAMILY, 200, np.random.default_rng(0))
    assert (donors[0] == np.arange(24)).all()
    assert (np.sort(donors) == np.arange(24)).all()
    assert (site[donors] == site).all()
    assert ((FAMILY[donors][:, :, None] == FAMILY[donors][:, None]) == (FAMILY[:, None] == FAMILY)).all()
    assert set(donors[:, 3]) == {3, 5, 9, 11}


def test_permutations_are_uniform_also_among_some_subjects():
    whole, present = permutations(np.zeros(5, int), np.arange(5), 6000, np.random.default_rng(0)), np.array([0, 2, 3])
    part = restricted(whole, present)
    assert np.unique(part, axis=0, return_counts=True)[1] / 6000 == pytest.approx([1 / 6] * 6, abs=0.02)
    assert (present[part] == whole[:, present])[np.isin(whole[:, present], present)].all()


def test_a_dropout_keeps_their_site_and_a_traveller_does_not():
    scans = [
        (0, 0, 0),
        (0, 1, 0),
        (1, 1, 0),
        (2, 0, 1),
        (3, 0, 0),
        (3, 1, 1),
        (4, 0, 0),
        (4, 1, 1),
        (5, 0, 1),
        (5, 1, 0),
    ]
    strata = site_strata(*np.array(scans).T)
    assert strata[0] == strata[1] and strata[3] == strata[4]
    assert len(set(strata)) == 4


def test_a_family_flips_as_one():
    signs = sign_flips(FAMILY, 4000, np.random.default_rng(0))
    assert (signs[0] == 1).all()
    assert signs.T @ signs / 4001 == pytest.approx(1.0 * (FAMILY[:, None] == FAMILY), abs=0.07)


def test_a_p_value_counts_the_observed_data_and_ties():
    null = np.array([3.0, 1, 3 - 1e-12, 2])
    assert share_at_least(null, [3, 0]).tolist() == [0.5, 1]
