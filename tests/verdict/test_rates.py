"""A quick version of rates.py. Its limits allow for the few cohorts, and still catch each rate that it is about."""

from verdict.rates import (
    artifacts,
    equal_levels,
    equal_pipelines,
    further_criteria,
    icc_intervals,
    nuisances,
    personal_artifacts,
    qcfc_tests,
    rates,
    unequal_pipelines,
)


def test_icc_intervals_hold_the_truth_in_a_small_sample():
    found = rates(icc_intervals, "10 subjects", 250)
    assert (found >= 0.92).all() and (found[["one metric", "mean over edges"]] <= 0.995).all()


def test_qcfcs_p_rejects_a_twentieth_of_nulls_among_twins():
    found = rates(qcfc_tests, "20 twin pairs", 150)
    assert found.filter(like="rejects").between(0.01, 0.09).all() and found["interval holds r"] >= 0.94


def test_equal_pipelines_are_seldom_told_apart():
    found = rates(equal_pipelines, "20 twin pairs", 40)
    assert found[["FC edges", "one metric"]].mean() <= 0.09 and found["FC edges: power"] >= 0.8


def test_equal_levels_are_seldom_told_apart():
    found = rates(equal_levels, "40 at 4 sites", 30)
    assert found[["icc_pairs rejects", "any advice"]].max() <= 0.15 and found["tied with best"] >= 0.93


def test_the_clean_pipeline_wins_and_the_drowned_one_does_not():
    found = rates(artifacts, "100 subjects", 5)
    assert (found.filter(like="beats").drop("wrong and decided: clean beats partly cleaned") == 1).all()
    assert found["dirty graph named, given edges"] == 0


def test_an_artifact_of_each_persons_own_pattern_loses_and_censoring_does_not():
    found = rates(personal_artifacts, "40 at 4 sites", 8)
    assert (found.filter(like="avoided") == 1).all() and found.filter(like="censored").max() <= 1 / 8


def test_neither_a_shared_change_nor_age_decides():
    assert (rates(nuisances, "20 subjects", 5) == 1).all()


def test_the_further_criteria_tell_only_unequal_pipelines_apart():
    found = rates(further_criteria, "40 at 4 sites", 15)
    assert found.filter(like="false").max() <= 0.2 and found.filter(like="power").min() >= 0.5


def test_regret_holds_and_the_gain_does_not_flatter():
    found = rates(unequal_pipelines, "40 at 4 sites", 25)
    assert found["regret holds"] >= 0.9 and found["best is tied"] >= 0.9
    assert found["true gain"] / 3 < found["gain"] < found["true gain"]  # choosing on half the subjects gains less
