"""`fit_effect` on each design, against the same model written by hand."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from fcverse import fit_effect
from plain.effects import cohort

GROUPS = {"contrast": ["patient", "control"], "permutations": 200}


@pytest.fixture
def scans():
    rng = np.random.default_rng(0)
    scans = cohort(rng, (25, 35), sites=2, sessions=2, dropout=0.2)
    return scans.assign(y=rng.normal(size=len(scans)) + scans.score, symptom=rng.normal(size=len(scans)))


def same(fit, formula, data, term):
    theirs = smf.ols(formula, data.assign(patient=1.0 * (data.group == "patient"))).fit(cov_type="HC3")
    assert (fit.beta[0], fit.t[0], fit.n_subjects) == pytest.approx(
        (theirs.params[term], theirs.tvalues[term], theirs.nobs)
    )


def changes(scans):
    first, second = (scans[scans.session == one].set_index("subject") for one in "12")
    first, second = (one.assign(square=one.mean_fd**2) for one in (first, second))
    return first.assign(**{name: second[name] - first[name] for name in ("y", "mean_fd", "square", "symptom", "drug")})


def test_scans_are_averaged_or_one_session_is_chosen(scans):
    formula = "y ~ patient + age + I(age**2) + C(site) + mean_fd + I(mean_fd**2)"
    means = scans.groupby(["subject", "group"], as_index=False)[["y", "age", "site", "mean_fd"]].mean()
    same(fit_effect(scans.y, scans, "group", covariates="age", **GROUPS), formula, means, "patient")
    fit = fit_effect(scans.y, scans, "group", covariates="age", session="ses-02", **GROUPS)
    same(fit, formula, later := scans[scans.session == "2"], "patient")
    sizes = later.group.value_counts()
    assert fit.text == (
        f"Tested in {len(later)} subjects ({sizes.patient} patient, {sizes.control} control) from 2 sites, on one scan "
        f"each from session 2. Left out: {60 - len(later)} who have no scan of session 2. Adjusted for age, age "
        "squared, site, mean_fd and mean_fd squared, and for nothing else."
    )


def test_a_change_is_the_later_less_the_earlier(scans):
    given, rest = {"change": [1, 2], "covariates": "age"}, "age + I(age**2) + C(site) + mean_fd + square"
    same(fit_effect(scans.y, scans, "group", **given, **GROUPS), f"y ~ patient + {rest}", changes(scans), "patient")
    same(fit_effect(scans.y, scans, "score", **given), f"y ~ score + {rest}", changes(scans), "score")
    same(fit_effect(scans.y, scans, "symptom", **given), f"y ~ symptom + {rest}", changes(scans), "symptom")
    once = scans.assign(score=scans.score.where(scans.session == "2"), group=scans.group.where(scans.session == "1"))
    same(fit_effect(scans.y, once, "score", **given), f"y ~ score + {rest}", changes(scans), "score")
    same(fit_effect(scans.y, once, "group", **given, **GROUPS), f"y ~ patient + {rest}", changes(scans), "patient")


def test_a_change_alone_is_a_paired_test(scans):
    fit, differences = fit_effect(scans.y, scans, change=[1, 2], motion=False), changes(scans).y.dropna()
    assert fit.effect[0] == pytest.approx(differences.mean() / differences.std())
    assert fit.t[0] == pytest.approx(stats.ttest_1samp(differences, 0).statistic * (1 - 1 / len(differences)) ** 0.5)
    assert fit.p_permutation[0] == pytest.approx(stats.ttest_1samp(differences, 0).pvalue, abs=0.04)


def test_a_variable_that_varies_is_tested_within_subjects_given_their_order(scans):
    fit = fit_effect(scans.y, scans.assign(age=np.nan), "drug", covariates="age")
    same(fit, "y ~ drug + mean_fd + square", changes(scans), "drug")
    assert "Adjusted for session, mean_fd" in fit.text


def test_three_sessions_give_the_slope_of_a_model_with_an_intercept_per_subject():
    rng = np.random.default_rng(0)
    scans = cohort(rng, (10, 10), sessions=3, dropout=0.2)
    scans = scans.assign(y=rng.normal(size=len(scans)), dose=rng.normal(size=len(scans)))
    theirs = smf.ols("y ~ dose + subject + session + mean_fd + I(mean_fd**2)", scans).fit()
    assert fit_effect(scans.y, scans, "dose").beta[0] == pytest.approx(theirs.params["dose"])


def test_a_drug_that_raises_fc_in_25_of_27_is_found_despite_dropouts():
    rng = np.random.default_rng(0)
    scans = pd.DataFrame({"subject": [*range(30), *range(27)], "session": [1] * 30 + [2] * 27})
    rise = np.append(np.zeros(30), np.repeat([1, -1], [25, 2]) * rng.uniform(0.02, 0.08, 27))
    fit = fit_effect(rng.normal(0.3, 0.2, 30)[scans.subject] + rise, scans.assign(drug=scans.session - 1), "drug")
    assert fit.p_joint < 0.002 and fit.ci_low[0] > 0
    assert "within 27 subjects" in fit.text and "Left out: 3 who have no second scan" in fit.text
    assert "not for session, which drug follows too closely" in fit.text


@pytest.mark.parametrize(("reversed_", "adjusted"), [(1, False), (2, False), (4, True)])
def test_the_order_is_adjusted_for_only_if_enough_subjects_had_the_other(reversed_, adjusted):
    scans = pd.DataFrame({"subject": np.repeat(range(12), 2), "session": [1, 2] * 12})
    scans["drug"] = 1 * ((scans.session == 2) != (scans.subject < reversed_))
    fit = fit_effect(np.random.default_rng(0).normal(size=24), scans, "drug")
    assert ("Adjusted for session" in fit.text) == adjusted


def test_three_groups_are_compared_in_pairs_within_one_model():
    rng = np.random.default_rng(0)
    scans = cohort(rng, (20, 25, 30)).drop(columns="mean_fd")
    values = rng.normal(size=(75, 3)) + np.outer(scans.group == "sibling", [2, 0, 0])
    fit = fit_effect(values, scans, "group", permutations=500)
    theirs = smf.ols("y ~ group", scans.assign(y=values[:, 0])).fit(cov_type="HC3")
    first = fit.table[fit.table.feature == 0].set_index("contrast")
    assert first.t["group: control - patient"] == pytest.approx(-theirs.tvalues["group[T.patient]"])
    assert (first.p_fwe <= 0.05).tolist() == [False, True, True]
    assert (fit.p_fwe <= 0.05).tolist() == [True, False, False] and "sibling" in fit.contrast[0]


def test_the_order_of_rows_and_the_units_change_nothing(scans):
    order, values = np.random.default_rng(0).permutation(len(scans)), scans[["y", "symptom"]].to_numpy()
    for question in ({"variable": "drug"}, {"variable": "group", "change": [1, 2]}):
        fit, other = (
            fit_effect(values, scans, **question),
            fit_effect(1e-6 * values[order] + 1, scans.iloc[order], **question),
        )
        assert other.effect == pytest.approx(fit.effect)
        assert other.p_fwe == pytest.approx(fit.p_fwe, abs=0.001)


def test_what_cannot_be_tested_is_nan_and_costs_the_rest_nothing(scans):
    values = np.column_stack(
        [scans.y, np.full(len(scans), 0.3), scans.site, np.where(scans.index == 4, np.inf, scans.y)]
    )
    fit = fit_effect(values, scans, "score")
    assert np.isnan([fit.effect[1:], fit.p_fwe[1:], fit.p_fdr[1:], fit.p_permutation[1:]]).all()
    assert fit.p_fwe[0] == fit_effect(scans.y, scans, "score").p_fwe[0] < 0.001


def test_groups_that_yaml_reads_as_truth_values_are_found(scans):
    fit = fit_effect(scans.y, scans.assign(drug=scans.drug.map({1: "ON", 0: "OFF"})), "drug", contrast=[True, False])
    assert fit.contrast[0] == "drug: ON - OFF"


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ({"variable": "grup"}, "Did you mean 'group'"),
        ({"variable": "group", "contrast": ["patient", "healthy"]}, "has no 'healthy'"),
        ({"variable": "group", "contrast": ["patient", "Patient"]}, "named twice"),
        ({"variable": "subject"}, "has 60 groups"),
        ({"variable": "site"}, "site or family"),
        ({"variable": "hospital_wing"}, "follows from site"),
        ({"variable": "age", "covariates": ["Age"]}, "variable under test"),
        ({"variable": "age", "task": "nback"}, "no scan has the task"),
        ({"variable": "age", "session": 3}, "no scan has the session or visit '3'"),
        ({"variable": "age", "change": [1, "01"]}, "named twice"),
        ({"variable": "age", "change": [1, 2], "session": 1}, "keep one"),
        ({"variable": "typo"}, "only 1 of the subjects .'s0000'"),
        ({"variable": "rare"}, "'yes' has 1 usable subjects"),
        ({"variable": "age", "motion": "symptom"}, "negative number"),
        ({}, "name the column"),
    ],
)
def test_a_faulty_question_is_refused(scans, question, words):
    odd = {
        "hospital_wing": 2 * scans.site,
        "typo": scans.index == 0,
        "rare": np.where(scans.subject == "s0000", "yes", "no"),
    }
    with pytest.raises(ValueError, match=words):
        fit_effect(scans.y, scans.assign(**odd), **question)
