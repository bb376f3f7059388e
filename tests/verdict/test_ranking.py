"""Tied sets, rank intervals and held-out scores keep their promises over simulated cohorts."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fcverse.methods.ranking.criteria import AS_IT_IS, CRITERIA, Score
from fcverse.methods.ranking.held_out import held_out
from fcverse.methods.ranking.pareto import pareto_front
from fcverse.methods.ranking.ranking import beats_chance, rank
from plain.multiverses import among_equals, edge_cohorts, icc_cohorts, qcfc_cohorts


def test_intervals_match_a_plain_version():
    rng = np.random.default_rng(0)
    drawn = rng.standard_normal((21, 199)) * rng.uniform(0.2, 1, (21, 1)) + rng.standard_normal(199)
    values = 2 * rng.standard_normal(21)
    found = rank([Score(v, 0, 41, 41, d) for v, d in zip(values, drawn, strict=True)], AS_IT_IS, 0.95)
    drawn -= drawn.mean(axis=1, keepdims=True)
    for cell in range(21):
        others = np.arange(21) != cell
        error = (drawn[others] - drawn[cell]).std(axis=1)
        chance, z = (drawn[others] - drawn[cell]) / error[:, None], (values[others] - values[cell]) / error
        above, below = (stats.t.ppf(stats.norm.cdf(np.sort((s * chance).max(axis=0))[189]), 20) for s in (1, -1))
        assert (found.low[cell], found.high[cell]) == (1 + np.sum(z > above), 21 - np.sum(-z > below))
    assert (found.rank == stats.rankdata(-values)).all()
    assert 1 < found.tied.sum() < 21


def test_equal_cells_share_a_rank_and_one_without_resamples_is_told_from_none():
    drawn = np.random.default_rng(0).normal(0, 0.01, (2, 200))
    scores = [Score(0.5, 0, 30, 30, drawn[0]), Score(0.5 + 1e-14, 0, 30, 30, drawn[0]), Score(0.1, 0, 30, 30, drawn[1])]
    scores += [Score(0.0), Score(-0.1, 0, 30, 30, np.full(200, np.nan))]
    found = rank(scores, AS_IT_IS, 0.95)
    assert found.rank.tolist() == [1, 1, 3, 4, 5]
    assert found.low.tolist() == [1, 1, 3, 1, 1]
    assert found.high.tolist() == [4, 4, 5, 5, 5]
    assert beats_chance(scores, AS_IT_IS, 0.95) == [True, True, True, None, None]


def test_a_planted_best_is_found_and_ranks_are_covered():
    truth = np.append(0.9, np.linspace(0.6, 0.1, 29))
    found = [rank(scores, CRITERIA["icc"], 0.95) for scores in icc_cohorts(truth, 60, resamples=200)]
    assert np.mean([each.rank[0] == 1 for each in found]) > 0.95
    assert np.mean([each.tied.sum() == 1 for each in found]) > 0.5
    assert np.mean([(each.low <= np.arange(1, 31)) & (np.arange(1, 31) <= each.high) for each in found]) > 0.95


def test_among_equals_the_naive_icc_flatters_and_the_held_out_one_does_not():
    found = among_equals(icc_cohorts(np.full(50, 0.5), 150, resamples=200), "icc")
    assert 0.92 <= found["tied"] <= 0.98
    assert found["naive"] > 0.63
    assert found["held_out"] == pytest.approx(0.5, abs=0.03)
    assert found["optimism"] > 0.15


def test_among_equals_in_motion():
    found = among_equals(qcfc_cohorts(np.full(50, 0.4), 100, resamples=200), "qcfc")
    assert 0.93 <= found["tied"] <= 0.99
    assert found["naive"] < 0.25
    assert found["held_out"] == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("criterion", ["icc_adjusted", "qcfc", "fingerprint"])
def test_among_equal_fc_cells(criterion):
    found = among_equals(edge_cohorts(criterion, 6, 30, resamples=100), criterion)
    assert found["tied"] >= 0.91
    assert abs(found["held_out"] - found["half_mean"]) < found["optimism"] / 4


def test_twins_count_as_one():
    """Were they resampled apart, the errors would be too small by a factor of the square root of 2."""
    assert among_equals(icc_cohorts(np.full(30, 0.5), 80, 80, family=2, resamples=200), "icc")["tied"] >= 0.92


def test_chance_is_seldom_beaten_by_any_of_many_null_cells():
    cohorts = icc_cohorts(np.zeros(40), 150, resamples=200)
    assert np.mean([any(beats_chance(scores, CRITERIA["icc"], 0.95)) for scores in cohorts]) <= 0.09


def test_held_out_by_hand():
    halves = np.array([[0.1, 0.4, 0.2, 0.2], [0.3, 0.2, 0.2, 0.6]])
    found = held_out([replace(Score(), halves=row) for row in halves], CRITERIA["qcfc"])
    assert found.choosing == pytest.approx(np.mean([0.1, 0.2, 0.2, 0.2]))
    assert found.held_out == pytest.approx(np.mean([0.4, 0.3, (0.2 + 0.6) / 2, 0.2]))
    assert found.optimism == pytest.approx(0.15)
    assert found.win_share.tolist() == [2.5 / 4, 1.5 / 4]


def test_the_front_is_the_undominated():
    good, bad = np.random.default_rng(0).integers(0, 8, (2, 60)).astype(float)
    bad += good
    dominated = [any((good >= g) & (bad <= b) & ((good > g) | (bad < b))) for g, b in zip(good, bad, strict=True)]
    assert pareto_front(good, bad).tolist() == [not each for each in dominated]
