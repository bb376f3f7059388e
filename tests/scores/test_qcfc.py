from dataclasses import replace

import numpy as np
import pandas as pd
import pingouin as pg
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from fcverse.methods.scores.motion import motion_correlation
from fcverse.methods.scores.partial import Partial
from fcverse.stats.design import Parcels, codes
from fcverse.stats.linear import covariate_basis
from plain.cohorts import crossed, edge_scores, effect, lab, metric_scores, planted, trait
from plain.cohorts import rows as rows_in


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def cohort(rng, subjects=30, sessions=2):
    design = crossed(subjects, session=sessions)
    age, sex = effect(rng, 2, design.subject).T
    motion = np.exp(0.3 * age + 0.5 * rng.standard_normal(len(design)))
    return replace(design, covariates={"age": age, "sex": np.where(sex > 0, "F", "M")}, motion={"fd": motion})


def peer(y, design, **further):
    table = pd.DataFrame({**design.covariates, **design.site_covariate(), **further})
    covariates = pd.get_dummies(table, drop_first=True).astype(float)
    table = covariates.assign(y=y, motion=design.motion["fd"])
    return pg.partial_corr(table, "y", "motion", covar=list(covariates)).iloc[0][["r", "p_val"]].to_numpy(float)


def test_every_column_equals_its_plain_version(rng):
    design = cohort(rng)
    design = replace(design, site=(codes(design.subject) % 3).astype(str)).take(np.arange(1, 60))
    values = rng.standard_normal((59, 28)) + design.motion["fd"][:, None] * np.linspace(-1, 1.5, 28)
    parcels = Parcels(xyz=rng.standard_normal((8, 3)))
    scored, expected = edge_scores(values, design, parcels), []
    for number, rows in enumerate(design.acquisitions()):
        r, p = np.transpose([peer(y, design.take(rows)) for y in values[rows].T])
        assert scored.arrays["qcfc_r"][number] == pytest.approx(r)
        t = stats.t.ppf(0.75, df := len(rows) - 6)
        expected.append(
            {
                "median_abs_r": np.median(abs(r)),
                "mean_r": r.mean(),
                "chance_median_abs_r": t / np.sqrt(df + t * t),
                "share_significant": np.mean(p < 0.05),
                "share_fdr": np.mean(stats.false_discovery_control(p) <= 0.05),
                "distance_r": stats.pearsonr(abs(r), pdist(parcels.xyz))[0],
                "distance_rho": stats.spearmanr(r, pdist(parcels.xyz))[0],
            }
        )
    mean = pd.DataFrame(expected).mean().to_dict()
    assert 0 < mean["share_fdr"] < mean["share_significant"]
    for row, plain in zip(scored.tables["qcfc_acquisitions"] + scored.tables["qcfc"], [*expected, mean], strict=True):
        assert {name: row[name] for name in plain} == pytest.approx(plain)


def test_null_motion_gives_chance(rng):
    design = cohort(rng, 50)
    row = edge_scores(rng.standard_normal((100, 5000)) + design.covariates["age"][:, None], design).tables["qcfc"][0]
    assert row["share_significant"] == pytest.approx(0.05, abs=0.007) and row["share_fdr"] < 0.001
    assert row["median_abs_r"] == pytest.approx(row["chance_median_abs_r"], rel=0.03)
    assert row["null_low"] < row["chance_median_abs_r"] < row["null_high"]


@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (0, 1e-9), (-2000, 3e7)])
def test_a_shifted_or_rescaled_covariate_changes_nothing(rng, shift, scale):
    design, values = cohort(rng), rng.standard_normal((60, 10))
    moved = replace(design, covariates=design.covariates | {"age": shift + scale * design.covariates["age"]})
    before, after = (edge_scores(values, each).arrays["qcfc_r"] for each in (design, moved))
    assert after == pytest.approx(before, abs=1e-8)


def test_one_sex_a_constant_and_a_copy_cost_no_degree_of_freedom(rng):
    design, values = cohort(rng), rng.standard_normal((60, 10))
    age = design.covariates["age"]
    idle = {"age": age, "sex": np.full(60, "F"), "tr": np.full(60, 0.72), "months": 12 * age}
    one, other = (edge_scores(values, replace(design, covariates=each)) for each in ({"age": age}, idle))
    assert other.arrays["qcfc_r"] == pytest.approx(one.arrays["qcfc_r"])
    assert [row["df"] for row in other.tables["qcfc_acquisitions"]] == [27, 27]


def test_a_missing_age_or_motion_leaves_only_the_scores_that_need_it(rng):
    design, values = cohort(rng), rng.standard_normal((60, 10))
    design.covariates["age"][:2], design.covariates["sex"][2:4], design.motion["fd"][4] = np.nan, "", np.nan
    scored = edge_scores(values, design)
    assert scored.arrays["qcfc_r"] == pytest.approx(
        edge_scores(values[5:], design.take(np.arange(5, 60))).arrays["qcfc_r"]
    )
    assert [row["n_subjects"] for row in scored.tables["qcfc_acquisitions"]] == [27, 28]
    assert [(row["adjusted_for"], row["n_subjects"]) for row in scored.tables["qcfc_variants"]] == [
        ("age, sex", 28),
        ("none", 30),
    ]
    assert scored.tables["icc"][0]["n_subjects"] == 30


def test_further_measures_and_no_covariates_equal_studies_of_their_own(rng):
    design, values, rms = cohort(rng), rng.standard_normal((60, 10)), rng.random(60)
    variants = edge_scores(values, replace(design, motion=design.motion | {"rms": rms})).tables["qcfc_variants"]
    studies = design, replace(design, covariates={}), replace(design, motion={"rms": rms})
    assert [row["motion"] for row in variants] == ["fd", "fd", "rms"]
    assert [row["median_abs_r"] for row in variants] == [
        edge_scores(values, study).tables["qcfc"][0]["median_abs_r"] for study in studies
    ]


def test_censoring_manufactures_qcfc_that_the_adjustment_removes(rng):
    design = cohort(rng, 80)
    design = replace(design, dof=250 / (1 + design.motion["fd"] + 0.3 * rng.random(160)))
    row = edge_scores(500 / design.dof[:, None] + rng.standard_normal((160, 1000)), design).tables["qcfc"][0]
    assert row["unequal_lengths"] and row["share_significant"] > 0.9
    assert row["share_significant_dof_adjusted"] == pytest.approx(0.05, abs=0.015)


def test_a_small_acquisition_is_listed_and_not_averaged(rng):
    design = cohort(rng, 40)
    design = design.take((design.session == "0") | (codes(design.subject) < 8))
    values = rng.standard_normal((48, 10))
    tables = edge_scores(values, design).tables
    large, small = tables["qcfc_acquisitions"]
    assert (large["counted"], small["counted"]) == (True, False) and "min_acquisition_share" in small["reason"]
    assert tables["qcfc"][0]["median_abs_r"] == large["median_abs_r"]
    assert edge_scores(values, design, min_acquisition_share=0).tables["qcfc"][0]["n_acquisitions"] == 2


def test_acquisitions_of_one_scan_are_listed_and_change_nothing(rng):
    design, values = cohort(rng), rng.standard_normal((60, 10))
    later = design.session == "1"
    scored = edge_scores(values, replace(design, session=np.where(later, "retest", design.subject)))
    assert scored.arrays["qcfc_r"] == pytest.approx(edge_scores(values[later], design.take(later)).arrays["qcfc_r"])
    assert [row["counted"] for row in scored.tables["qcfc_acquisitions"]] == [False] * 30 + [True]


def test_a_global_metric_averages_abs_r_and_a_constant_says_why(rng):
    design, y = cohort(rng), rng.standard_normal(60)
    y[7] = np.nan
    sizes = [abs(peer(y[rows], design.take(rows))[0]) for rows in design.acquisitions()]
    assert metric_scores(y, design).tables["qcfc"][0]["median_abs_r"] == pytest.approx(np.mean(sizes))
    row = metric_scores(np.full(60, 0.3), design).tables["qcfc"][0]
    assert row["median_abs_r"] is None and "constant" in row["reason"]


def test_only_the_scored_task_is_averaged(rng):
    design = cohort(rng, sessions=3)
    design = replace(design, task=np.where(design.session == "2", "motor", "rest"))
    values, rest = rng.standard_normal((90, 10)), design.task == "rest"
    design.dof[~rest] = rng.uniform(50, 100, 30)
    tables = edge_scores(values, design).tables
    assert tables["qcfc"][0] == pytest.approx(edge_scores(values[rest], design.take(rest)).tables["qcfc"][0])
    assert [row["counted"] for row in tables["qcfc_acquisitions"]] == [True, True, False]


def test_the_interval_leaves_out_zero_exactly_when_p_is_small(rng):
    design, found = cohort(rng, 40), []
    for tie in np.linspace(0, 0.6, 40):
        values = tie * design.motion["fd"] + rng.standard_normal(80)
        (row,) = metric_scores(values, design, bootstraps=0, permutations=99).tables["qcfc"]
        assert row["ci_low"] <= row["median_abs_r"] <= row["ci_high"]
        found.append((row["p_permutation"] <= 0.05, row["ci_low"] > 0))
    assert set(found) == {(True, True), (False, False)}


def test_noise_lowers_qcfc_but_not_the_motion_share(rng):
    design = crossed(300, session=2)
    size, other = planted(rng, design, 2, 1.0).T
    design = replace(design, motion={"fd": 0.6 * size + 0.8 * other})
    dirty = planted(rng, design, 300, 0.4) + size[:, None] * rng.choice([-1, 1], 300)
    first, drowned = (edge_scores(dirty + k * rng.standard_normal(dirty.shape), design, permutations=0) for k in (0, 2))
    (a,), (b,), r = first.tables["qcfc"], drowned.tables["qcfc"], first.arrays["qcfc_r"]
    (consistency,) = edge_scores(dirty, design, permutations=0, icc_models=["consistency"]).tables["icc"]
    assert a["motion_share"] == pytest.approx((np.mean(r**2) - 1 / 298) / (1 - 1 / 298) / consistency["icc"])
    assert b["median_abs_r"] < 0.65 * a["median_abs_r"]
    assert b["motion_share"] == pytest.approx(a["motion_share"], abs=0.02)
    assert a["motion_share"] == pytest.approx(0.36 / 1.4, abs=0.06)
    assert (
        edge_scores(rng.standard_normal(dirty.shape), design, permutations=0).tables["qcfc"][0]["motion_share"] is None
    )


@pytest.mark.parametrize("features", [7, 8])
def test_permutations_equal_refits(rng, features):
    design, values = cohort(rng, sessions=1), rng.standard_normal((30, features))
    motion, basis = design.motion["fd"], covariate_basis(design.covariates, np.arange(30))
    partial, orders = Partial(motion, basis), np.array([rng.permutation(30) for _ in range(5)])
    plain = [np.median(abs(Partial(partial.motion[order], basis).r(values))) for order in orders]
    assert partial.median_abs_r(values, partial.permuted(orders)) == pytest.approx(plain, abs=1e-6)


def test_network_pairs_are_ranked_without_unassigned_parcels(rng):
    design, network = cohort(rng), np.array(["b", "a", "None", "b", "", "a", "a"])
    i, j = np.triu_indices(7, 1)
    within = (network[i] == "a") & (network[j] == "a")
    scored = edge_scores(
        rng.standard_normal((60, 21)) + 3 * design.motion["fd"][:, None] * within, design, Parcels(network=network)
    )
    rows = scored.tables["qcfc_networks"]
    assert {(row["network_a"], row["network_b"]): row["n_edges"] for row in rows} == {
        ("a", "a"): 3,
        ("a", "b"): 6,
        ("b", "b"): 1,
    }
    size = abs(scored.arrays["qcfc_r"][:, within])
    assert [rows[0][name] for name in ("rank", "mean_abs_r", "median_abs_r")] == pytest.approx(
        [1, size.mean(), np.median(size, axis=1).mean()]
    )


def test_motion_correlation_takes_further_columns(rng):
    design, (y, weight) = cohort(rng), rng.standard_normal((2, 60))
    for row, rows in zip(
        rows_in(motion_correlation(y, design, {"weight": weight})), design.acquisitions(), strict=True
    ):
        assert [row["r"], row["p"]] == pytest.approx(peer(y[rows], design.take(rows), weight=weight[rows]))


def test_twins_who_share_motion_and_connectivity_do_not_make_edges_significant(rng):
    design = lab(rng, 80, twins=True, session=1)
    moved, edges = trait(rng, design, 1), trait(rng, design, 4950)
    design = replace(design, motion={"fd": 1 + 0.1 * moved[:, 0]})

    def share(design, edges):
        return edge_scores(edges, design, permutations=0).tables["qcfc"][0]["share_significant"]

    assert share(design, edges) == pytest.approx(0.05, abs=0.012)
    assert share(replace(design, family=None), edges) > 0.1
    assert share(design, edges + 0.6 * moved) > 0.8
