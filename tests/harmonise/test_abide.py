import numpy as np
import pytest
from neuroCombat import neuroCombat

from fcverse.methods.harmonise.site_left import site_left
from harmonise.abide_nulls import Abide


@pytest.fixture(scope="module")
def abide(data):
    return Abide(data / "abide")


def test_combat_equals_neurocombat(abide):
    expected = neuroCombat(abide.edges.T, abide.scans[["site", "sex"]], "site", ["sex"])["data"].T
    np.testing.assert_allclose(abide.harmonised(), expected, atol=1e-4)


def test_site_is_told_before_and_not_after_in_held_out_subjects(abide):
    before = site_left(abide.design, abide.edges.__getitem__, None, 0)
    after = site_left(abide.design, abide.harmonised().__getitem__, lambda rows: abide.harmonised(rows).__getitem__, 0)
    assert before.site_accuracy > 5 * before.chance
    assert after.site_accuracy < 1.5 * after.chance


def test_ages_shuffled_within_sites_are_neither_found_nor_predicted(abide):
    assert (abide.null_p("age", 5).median() > 0.1).all()
