"""Effects against statsmodels, and the rates of the permutation tests."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from fcverse.core.errors import Infeasible, InputError
from fcverse.stats.design import codes
from plain.cohorts import crossed, effect
from plain.multiverses import alike, hypothesis_of, null_rejections
from studies import simulated_study


def test_a_group_effect_is_that_of_least_squares_on_subject_means():
    rng = np.random.default_rng(0)
    design = crossed(60, run=2)
    subject = codes(design.subject)
    design = replace(design, family=(subject // 2).astype(str), site=(subject // 30).astype(str))
    group, age = 1.0 * (effect(rng, 1, subject)[:, 0] > 0), rng.standard_normal(120)
    values = alike(rng, design, np.full(3, 0.6)) + np.outer(group, [1.5, 0, -0.4])
    tables = hypothesis_of(design, group, np.column_stack([values, age]), {"age": age}, contrast=["a", "b"])
    rows = {row["cell"]: row for row in tables["hypothesis"]}
    x = np.column_stack([group, age, subject // 30, np.ones(120)]).reshape(60, 2, 4).mean(axis=1)
    for cell, y in enumerate(values.reshape(60, 2, 3).mean(axis=1).T):
        row, fit = rows[str(cell)], sm.OLS(y, x).fit()
        robust = fit.get_robustcov_results("cluster", groups=np.arange(60) // 2)
        assert (row["beta"], row["t"]) == pytest.approx((fit.params[0], fit.tvalues[0]))
        expected = np.array([fit.params[0], *robust.conf_int()[0]]) / fit.scale**0.5
        assert [row["effect"], row["ci_low"], row["ci_high"]] == pytest.approx(expected)
        assert row["p_fwe"] >= row["p_permutation"]
    assert (rows["0"]["position"], rows["3"]["position"]) == (3, None)
    assert "follows from the covariates" in rows["3"]["reason"]
    assert rows["0"]["p_fwe"] == pytest.approx(1 / 2001)
    assert tables["hypothesis_joint"][0]["p_joint"] < 0.005


def test_a_trait_gives_pearsons_r_and_p():
    rng = np.random.default_rng(1)
    trait, values = rng.standard_normal(80), rng.standard_normal((80, 1))
    trait[0] = np.nan
    (row,) = hypothesis_of(crossed(80, run=1), trait, values, permutations=10_000)["hypothesis"]
    expected = stats.pearsonr(trait[1:], values[1:, 0])
    assert (row["effect"], row["n_subjects"]) == pytest.approx((expected.statistic, 79))
    assert row["p_permutation"] == pytest.approx(expected.pvalue, abs=0.02)
    assert [row["ci_low"], row["ci_high"]] == pytest.approx(expected.confidence_interval(), abs=0.05)


def test_a_twentieth_of_nulls_is_rejected_and_more_if_families_are_ignored():
    assert all(0.025 <= rate <= 0.08 for rate in null_rejections(400, permutations=100))
    assert all(null_rejections(150, permutations=100, respect_families=False) > 0.1)


def test_a_group_that_is_a_site_cannot_be_tested():
    group = 1.0 * (np.arange(20) < 10)
    with pytest.raises(Infeasible, match="follows from site"):
        hypothesis_of(replace(crossed(20, run=1), site=group.astype(str)), group, np.eye(20))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simulated_study(tmp_path_factory.mktemp("hypothesis"), grid={"filter": ["mst"]}, covariates=["age", "sex"])


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ({"variable": "grup"}, "Did you mean 'group'"),
        ({"variable": "group", "contrast": ["A", "C"]}, "has no 'C'"),
        ({"variable": "group", "contrast": ["A", "a"]}, "named twice"),
        ({"variable": "session", "contrast": [1, 2]}, "changes between the scans"),
        ({"variable": "path"}, "Name two of them"),
        ({"variable": "age", "covariates": ["Age"]}, "variable under test"),
        ({"variable": "age", "task": "nback"}, "no scan has the task"),
    ],
)
def test_a_faulty_hypothesis_is_refused(study, section, words):
    with pytest.raises(InputError, match=words):
        study.save(hypothesis=section).plan()


def test_the_variable_is_not_its_own_covariate(study):
    plan = study.save(hypothesis={"variable": "age"}).plan()
    (sheet,) = dict(plan.entries())[plan.jobs["hypothesis"].spec["sheets"]["shared:"]]
    assert list(sheet["fixed"]) == ["sex", "mean_fd"]
