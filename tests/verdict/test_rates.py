"""A quick version of rates.py. Its limits allow for the few cohorts, and still catch each rate that it is about."""

from verdict.rates import artifacts, equal_levels, equal_pipelines, icc_intervals, qcfc_tests, rates, unequal_pipelines


def test_icc_intervals_hold_the_truth_in_a_small_sample():
    assert rates(icc_intervals, "10 subjects", 250).between(0.92, 0.99).all()


def test_qcfcs_p_rejects_a_twentieth_of_nulls_among_twins():
    found = rates(qcfc_tests, "20 twin pairs", 150)
    assert found.filter(like="rejects").between(0.01, 0.09).all() and found["interval holds r"] >= 0.94


def test_equal_pipelines_are_seldom_told_apart():
    assert rates(equal_pipelines, "20 twin pairs", 60).mean() <= 0.09


def test_equal_levels_are_seldom_told_apart():
    found = rates(equal_levels, "40 at 4 sites", 30)
    assert found[["icc_pairs rejects", "any advice"]].max() <= 0.15 and found["tied with best"] >= 0.93


def test_the_clean_pipeline_wins_and_the_drowned_one_does_not():
    assert (rates(artifacts, "100 subjects", 5).drop("the same, one metric") == 1).all()


def test_regret_holds_and_the_gain_does_not_flatter():
    found = rates(unequal_pipelines, "40 at 4 sites", 25)
    assert found["regret holds"] >= 0.9 and found["best is tied"] >= 0.9
    assert found["true gain"] / 3 < found["gain"] < found["true gain"]  # choosing on half the subjects gains less
