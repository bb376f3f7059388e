"""The verdict's scores are those of the tables, and a half-sample's are those of its subjects scored alone."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fcverse.analyses.verdict.sample import shared_scans, why_apart
from fcverse.methods.ranking.draws import draw
from fcverse.methods.ranking.scorer import Scorer, Settings
from fcverse.methods.scores.fingerprint import fingerprint_tables
from fcverse.methods.scores.matching import Adjusted
from fcverse.stats.design import codes
from plain.cohorts import crossed, edge_scores, effect, metric_scores, options, planted
from plain.multiverses import edge_cell, moving, scorer_of

COLUMNS = {"icc": "icc", "qcfc": "median_abs_r", "fingerprint": "accuracy"}
QUICK = {"bootstraps": 0, "permutations": 0}


def untidy(rng):
    """Two sites, a covariate, lost scans, and a scan with no motion."""
    design = moving(rng, crossed(40, session=2, run=2).take(rng.random(160) > 0.1))
    design.motion["fd"][5] = np.nan
    site = (codes(design.subject) % 2).astype(str)
    return replace(design, site=site, covariates={"age": effect(rng, 1, design.subject)[:, 0]})


@pytest.mark.parametrize("model", ["icc1", "agreement", "between_sessions"])
def test_edges_score_as_in_the_tables(model):
    rng = np.random.default_rng(0)
    design = untidy(rng)
    edges = planted(rng, design, 190, 0.2)
    tables = edge_scores(edges, design, icc_models=[model], **QUICK).tables
    scorer = scorer_of(design, resamples=100, model=model, sample_edges=100)
    found = scorer.edges([edges[:, :64], edges[:, 64:]], 190)
    found["fingerprint"] = edge_cell("a", scorer, edges).score("edges", "fingerprint")
    for name, column in COLUMNS.items():
        assert found[name].value == pytest.approx(tables[name][0][column], abs=1e-12)
        assert found[name].n_subjects == tables[name][0]["n_subjects"]
    assert found["qcfc"].chance == pytest.approx(tables["qcfc"][0]["chance_median_abs_r"])
    assert found["fingerprint"].chance == pytest.approx(tables["fingerprint"][0]["chance"])


def test_metrics_score_as_in_the_tables_with_gaps_and_constants():
    rng = np.random.default_rng(1)
    design = untidy(rng)
    values = {"one": planted(rng, design, 1, 0.5)[:, 0], "nodal": planted(rng, design, 6, 0.5)}
    values["nodal"][3, 2], values["nodal"][:, 4] = np.nan, 1.0
    values["gaps"] = planted(rng, design, 6, 0.5)
    np.fill_diagonal(values["gaps"], np.nan)
    found = scorer_of(design, resamples=100).metrics(values | {"flat": np.ones(len(design))})
    for name, given in values.items():
        tables = metric_scores(given, design, **QUICK).tables
        for criterion in ("icc", "qcfc"):
            assert found[name][criterion].value == pytest.approx(tables[criterion][0][COLUMNS[criterion]], abs=1e-12)
    assert not found["nodal"]["icc"].reason
    assert "lacks a value" in found["gaps"]["icc"].reason
    assert all("constant" in score.reason for score in found["flat"].values())


def test_a_half_sample_scores_as_its_subjects_alone():
    rng = np.random.default_rng(2)
    design = replace(untidy(rng), site=None)
    edges, draws = planted(rng, design, 45, 0.3), draw(design, 100, 0)
    cell = edge_cell("a", scorer_of(design, resamples=100), edges)
    for half in (0, 1, 57):
        rows = draws.halves[half, codes(design.subject)] > 0
        tables = edge_scores(edges[rows], design.take(rows), **QUICK).tables
        for name, column in COLUMNS.items():
            assert cell.score("edges", name).halves[half] == pytest.approx(tables[name][0][column], abs=1e-5)


def test_tied_similarities_share_the_credit_as_in_the_tables():
    rng = np.random.default_rng(4)
    design, coarse = untidy(rng), rng.integers(0, 5, (160, 160)) / 10
    alike = (coarse + coarse.T)[: len(design), : len(design)]
    found = scorer_of(design, resamples=100).fingerprints(alike)["fingerprint"]
    half = draw(design, 100, 0).halves[7, codes(design.subject)] > 0
    for rows, value in ((half | True, found.value), (half, found.halves[7])):
        (row,) = fingerprint_tables(alike[np.ix_(rows, rows)], design.take(rows), options())["fingerprint"]
        assert value == pytest.approx(row["accuracy"])


def test_adjusted_icc_is_that_of_the_linear_model():
    """Henderson's third method, from the sums of squares of two least-squares fits."""
    rng = np.random.default_rng(3)
    design = moving(rng, crossed(30, run=3))
    motion = design.motion["fd"]
    value = planted(rng, design, 1, 0.4)[:, 0] + 2 * motion**2
    fixed, subjects = np.vander(motion, 3), np.eye(30)[codes(design.subject)]
    short, full = (np.eye(90) - x @ np.linalg.pinv(x) for x in (fixed, np.hstack([fixed, subjects])))
    error = value @ full @ value / np.trace(full)
    between = (value @ short @ value - np.trace(short) * error) / np.trace(subjects.T @ short @ subjects)
    found = scorer_of(design, resamples=100).metrics({"m": value})["m"]
    assert found["icc_adjusted"].value == pytest.approx(between / (between + error))


def test_adjusted_similarity_is_that_of_adjusted_edges():
    rng = np.random.default_rng(5)
    edges, x = stats.zscore(rng.standard_normal((20, 50)), axis=1), np.vander(rng.lognormal(size=20), 3)
    hat = x @ np.linalg.pinv(x)
    adjusted = edges.mean(axis=0) + (edges - hat @ edges) * np.sqrt(0.95 / (1 - hat.diagonal()))[:, None]
    found = Adjusted(np.corrcoef(edges), np.linalg.qr(x)[0]).block(np.arange(20), np.arange(5, 20))
    np.testing.assert_allclose(found, np.corrcoef(adjusted)[:, 5:], atol=1e-9)


def test_one_wild_scan_does_not_spoil_the_adjusted_fingerprint():
    rng = np.random.default_rng(6)
    design = moving(rng, crossed(40, run=2))
    design.motion["fd"][0] = 20
    edges = 1.5 * rng.standard_normal(2000) + planted(rng, design, 2000, 0.2)
    found = scorer_of(design, resamples=100).fingerprints(np.corrcoef(edges))
    assert found["fingerprint"].value == 1
    assert found["fingerprint_adjusted"].value > 0.9


def test_halves_keep_families_whole_and_split_each_site():
    design = crossed(48, run=2)
    family = codes(design.subject) // 2
    draws = draw(replace(design, family=family.astype(str), site=(family % 3).astype(str)), 101, 0)
    assert (draws.halves[::2] + draws.halves[1::2] == 1).all()
    for drawn in (draws.halves, draws.bootstrap):
        assert (drawn[:, ::2] == drawn[:, 1::2]).all()
    assert (draws.halves[:, ::2].reshape(-1, 8, 3).sum(axis=1) == 4).all()
    assert len(np.unique(draws.halves, axis=0)) > 90


def test_criteria_that_the_scans_cannot_give_say_why():
    scorer = Scorer(crossed(20, run=1), Settings("icc1", None, 0.25, 2000, 0), None)
    assert scorer.lacking["icc"] == scorer.lacking["fingerprint"] == "no subject has more than one scan"
    assert "no measure of motion" in scorer.lacking["qcfc"]
    assert scorer.edges([np.zeros((20, 6))], 6) == {}


def test_a_cell_that_loses_many_scans_does_not_shrink_the_sample():
    everyone = frozenset(range(100))
    few, many = everyone - {0, 1}, everyone - set(range(30))
    shared = shared_scans([many, everyone, few], 0.1)
    assert shared == few
    assert not why_apart(everyone, shared)
    assert "lacks 28 of the 98" in why_apart(many, shared)


def test_small_losses_cannot_add_up_past_the_limit():
    everyone = frozenset(range(100))
    assert len(shared_scans([everyone, *(everyone - {n, n + 50} for n in range(50))], 0.1)) == 90
