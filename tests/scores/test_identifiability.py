from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import squareform

from fcverse.core.errors import InputError
from fcverse.methods.scores.identifiability import (
    SEARCH_SCANS,
    SEARCH_STEPS,
    identifiability,
    rank_control,
    search_gamma,
)
from plain.graph_metrics import signed_q

NETWORKS = np.repeat(np.arange(7), 6)


def planted(count, within=0.6, between=-0.1, noise=0.05):
    means = squareform(np.where(NETWORKS[:, None] == NETWORKS, within, between), checks=False)
    return list(means + np.random.default_rng(0).normal(0, noise, (count, len(means))))


def test_seven_planted_networks_are_found_at_gamma_one():
    scans = planted(5)
    found = identifiability(scans, NETWORKS)
    expected = [signed_q(squareform(scan), NETWORKS, 1) for scan in scans]
    assert (found.signed.gamma, found.signed.count.tolist(), found.signed.problem) == (1, [7] * 5, "")
    np.testing.assert_allclose(found.signed.q, expected)
    np.testing.assert_allclose(found.atlas_q, expected)
    np.testing.assert_allclose(found.mean_weight, np.mean(scans, axis=1))
    np.testing.assert_allclose(found.absolute.q, [signed_q(squareform(abs(scan)), NETWORKS, 1) for scan in scans])


def test_gamma_rises_until_paired_networks_come_apart():
    paired = squareform(NETWORKS[:, None] // 2 == NETWORKS // 2, checks=False)
    scans = [np.abs(scan + 0.4 * paired) for scan in planted(5, within=0.3, between=0.1, noise=0.02)]
    found = identifiability(scans)
    assert found.signed.gamma > 1
    assert found.signed.count.tolist() == [7] * 5
    np.testing.assert_allclose(found.signed.q, [signed_q(squareform(s), NETWORKS, found.signed.gamma) for s in scans])
    assert found.absolute is found.signed
    assert np.isnan(found.atlas_q).all()


@pytest.mark.parametrize(
    "count",
    [lambda g: 20 * g, lambda g: 1.5 * g, lambda g: 2 * g**40, lambda g: 6.5 + 20 * abs(np.log(g / 1.3))],
    ids=["low", "high", "steep", "falls, then rises"],
)
def test_the_search_finds_seven_wherever_it_lies(count):
    assert count(search_gamma(count)) == pytest.approx(7, abs=0.25)


def test_the_search_gives_up_at_the_nearest_count():
    tried = []
    assert search_gamma(lambda gamma: tried.append(gamma) or 9 + gamma) == 1 / 8
    assert len(tried) == SEARCH_STEPS


def test_a_search_that_cannot_succeed_says_so():
    assert "not 6 to 8" in identifiability([np.linspace(0.1, 1, 10)]).signed.problem
    assert "1 of 3 scans have no positive weight" in identifiability([*planted(2), -np.ones(861)]).signed.problem


def test_the_search_reads_a_bounded_sample_and_repeats_exactly():
    reads = Counter()

    class Watched(list):
        def __getitem__(self, index):
            reads[index] += 1
            return super().__getitem__(index)

    scans = np.abs(planted(SEARCH_SCANS + 15, within=0.2, noise=0.2))
    found = identifiability(Watched(scans))
    assert sum(count > 2 for count in reads.values()) == SEARCH_SCANS
    assert found.signed.problem == ""
    np.testing.assert_array_equal(found.signed.q, identifiability(scans).signed.q)


def test_parcels_without_a_network_are_left_out_of_the_atlas_q():
    scans = planted(1)
    expected = signed_q(squareform(scans[0])[6:, 6:], NETWORKS[6:], 1)
    assert identifiability(scans, NETWORKS - 1).atlas_q[0] == pytest.approx(expected)
    assert np.isnan(identifiability(scans, NETWORKS - 6).atlas_q[0])


def test_the_rank_control_takes_weights_from_one_and_topology_from_the_other():
    scans = planted(3)
    shuffled = [np.random.default_rng(1).permutation(scan) for scan in scans]
    own = identifiability(scans).signed
    np.testing.assert_array_equal(rank_control(shuffled, np.exp(scans), own.gamma).q, own.q)
    assert (rank_control(scans, shuffled, own.gamma).q < own.q / 2 + 0.1).all()


def test_real_scans_reach_six_to_eight_communities(data):
    files = sorted((data / "hcp60/timeseries").glob("*.npy"))[:60]
    scans = [squareform(np.corrcoef(np.load(file).astype(float).T), checks=False) for file in files]
    found = identifiability(scans)
    assert found.signed.problem == found.absolute.problem == ""
    assert found.signed.q.mean() > found.absolute.q.mean()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: identifiability([]), "at least one scan"),
        (lambda: identifiability([np.ones(11)]), "above its diagonal"),
        (lambda: identifiability([np.ones((3, 3))]), "above its diagonal"),
        (lambda: identifiability([np.full(10, np.nan)]), "not finite"),
        (lambda: identifiability(planted(1), NETWORKS[1:]), "42 parcels, but 41"),
        (lambda: rank_control(planted(1), planted(2), 1), "same scans"),
        (lambda: rank_control(planted(1), [np.ones(10)], 1), "same edges"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
