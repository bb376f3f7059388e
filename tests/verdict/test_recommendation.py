"""The rules find a planted best pipeline, and fall for neither noise nor reliable motion."""

from dataclasses import replace

import numpy as np
import pytest

from fcverse.analyses.verdict.tables import _headline
from plain.cohorts import crossed, planted
from plain.multiverses import edge_cell, moving, scorer_of, tables_of

EDGES = 190


@pytest.fixture(scope="module")
def world():
    rng = np.random.default_rng(0)
    design = moving(rng, crossed(60, run=2))
    scorer, motion = scorer_of(design, resamples=200), design.motion["fd"][:, None]
    slopes = rng.standard_normal(EDGES)
    edges = {
        "good": planted(rng, design, EDGES, 0.4) + 0.7 * motion * slopes,
        "weak": planted(rng, design, EDGES, 0.2),
        "motion": planted(rng, design, EDGES, 0) + 4 * (motion + motion**2 / 4) * slopes,
        "noise": planted(rng, design, EDGES, 0),
    }
    edges["twin"] = edges["good"][:, ::-1]
    return scorer, {name: edge_cell(name, scorer, values) for name, values in edges.items()}


def judge(world, names, **rules):
    tables = tables_of([world[1][name] for name in names.split()], world[0], **rules)
    return tables["recommendation"][0], {row["cell"]: row for row in tables["pareto"]}, tables


def test_reliable_motion_is_exposed_and_the_planted_best_is_chosen(world):
    advice, cells, tables = judge(world, "motion noise weak good")
    first = {row["criterion"]: row["cell"] for row in tables["verdict"] if row["rank"] == 1}
    assert (first["icc"], first["icc_adjusted"], first["fingerprint_adjusted"]) == ("motion", "good", "good")
    assert cells["motion"]["icc"] > 0.45 > 0.05 > abs(cells["motion"]["icc_adjusted"])
    assert [name for name, row in cells.items() if row["mostly_motion"]] == ["motion"]
    assert [row["standing"] for row in cells.values()] == ["no_signal", "no_signal", "beaten", "recommended"]
    assert (advice["status"], advice["cell"], advice["main"]) == ("decided", "good", True)
    assert advice["tied_to_motion"]
    assert "still clearly tied to head motion" in advice["text"].partition(": parcellation all, estimator good")[0]
    assert "use: parcellation all, estimator weak" in judge(world, "weak noise")[0]["text"]
    assert not cells["motion"]["on_front"]


def test_noise_wins_qcfc_and_is_not_recommended_even_with_motion_first(world):
    advice, _, tables = judge(world, "good noise", priorities=["motion"], min_icc=0)
    assert next(row["cell"] for row in tables["verdict"] if row["criterion"] == "qcfc") == "noise"
    assert advice["cell"] == "good"
    assert judge(world, "noise motion", min_icc=0)[0]["status"] == "none"


def test_the_control_is_placed_among_the_real_cells(world):
    rows = judge(world, "good motion", control=replace(world[1]["noise"], id="good"))[2]["noise_control"]
    by_criterion = {row["criterion"]: row for row in rows}
    assert (by_criterion["qcfc"]["rank"], by_criterion["icc"]["rank"]) == (1, 3)
    assert by_criterion["qcfc"]["real_score"] == world[1]["good"].score("edges", "qcfc").value


@pytest.mark.parametrize(
    ("rules", "cell"),
    [({"priorities": ["motion", "reliability"]}, "weak"), ({"max_qcfc": 0.12}, "weak"), ({"min_icc": 0.6}, None)],
)
def test_the_rules_can_be_changed(world, rules, cell):
    assert judge(world, "good weak", **rules)[0]["cell"] == cell


def test_a_tie_is_called_a_tie_and_one_cell_is_no_contest(world):
    advice = judge(world, "good twin weak")[0]
    assert (advice["status"], advice["n_tied"]) == ("tied", 2)
    assert "cannot decide between it and 1 other pipeline" in advice["doubt"]
    assert judge(world, "good")[0]["status"] == "only"


def test_among_ties_a_trifle_of_reliability_does_not_outweigh_much_less_motion(world):
    def cell(name, icc, qcfc):
        rng, good = np.random.default_rng(len(name)), world[1]["good"]
        own = {
            ("edges", key): replace(good.score("edges", key), value=value, resampled=rng.normal(value, 0.1, 200))
            for key, value in (("icc_adjusted", icc), ("qcfc", qcfc))
        }
        return replace(good, id=name, place=good.place | {"estimator": name}, scores=good.scores | own)

    advice = tables_of([cell("none", 0.46, 0.35), cell("gsr", 0.44, 0.18)], world[0])["recommendation"][0]
    assert (advice["status"], advice["cell"], advice["tied_to_motion"]) == ("tied", "gsr", False)


def test_a_rival_too_uncertain_to_qualify_still_leaves_the_choice_open(world):
    good = world[1]["good"]
    score = good.score("edges", "icc_adjusted")
    shaky = replace(score, value=0.3, resampled=np.random.default_rng(0).normal(0.3, 0.25, len(score.resampled)))
    rival = replace(
        good,
        id="rival",
        place=good.place | {"estimator": "rival"},
        scores=good.scores | {("edges", "icc_adjusted"): shaky},
    )
    tables = tables_of([rival, good], world[0])
    assert [(row["status"], row["cell"], row["n_tied"]) for row in tables["recommendation"]] == [("tied", "good", 2)]
    assert "not clearly above chance" in tables["pareto"][0]["reason"]


@pytest.mark.parametrize(
    ("change", "standing"),
    [
        ({"flags": ["unequal_lengths"]}, "barred"),
        ({"flags": ["low_dof"]}, "barred"),
        ({"noise": True}, "barred"),
        ({"apart": "set apart"}, "unranked"),
        ({"flags": ["parcel_mean_gsr"]}, "recommended"),
    ],
)
def test_flagged_cells_stay_out(world, change, standing):
    tables = tables_of([replace(world[1]["good"], **change), world[1]["weak"]], world[0])
    assert tables["pareto"][0]["standing"] == standing
    assert tables["recommendation"][0]["cell"] == ("good" if standing == "recommended" else "weak")


def test_a_cell_set_apart_is_listed_even_with_too_few_scans_for_a_score(world):
    rows = tables_of([replace(world[1]["good"], apart="set apart", scores={}), world[1]["weak"]], world[0])["verdict"]
    assert [(row["rank"], row["reason"]) for row in rows if row["cell"] == "good"] == [(None, "set apart")] * 5


def test_a_cell_that_is_the_same_as_another_counts_once(world):
    good = replace(world[1]["good"], aliases={"again": {"parcellation": "all", "estimator": "again"}})
    tables = tables_of([good, world[1]["weak"]], world[0])
    rows = [(row["cell"], row["same_as"], row["rank"], row["n_ranked"]) for row in tables["verdict"][:3]]
    assert rows == [("good", None, 1, 2), ("again", "good", 1, 2), ("weak", None, 2, 2)]
    assert tables["recommendation"][0]["status"] == "decided"


@pytest.mark.parametrize(
    ("subjects", "runs", "has_motion", "status", "words"),
    [
        (30, 1, True, "none", "destroying the signal also lowers QC-FC"),
        (30, 1, False, "none", "Nor can QC-FC"),
        (30, 2, False, "decided", "tie to head motion is unknown"),
        (6, 2, True, "none", "too few subjects"),
        (2, 2, True, "none", "Reliability cannot be measured"),
    ],
)
def test_what_the_data_cannot_decide_is_said(subjects, runs, has_motion, status, words):
    rng = np.random.default_rng(0)
    design = moving(rng, crossed(subjects, run=runs)) if has_motion else crossed(subjects, run=runs)
    scorer = scorer_of(design, resamples=100)
    cells = [edge_cell(str(icc), scorer, planted(rng, design, EDGES, icc)) for icc in (0.3, 0.6)]
    advice = tables_of(cells, scorer)["recommendation"][0]
    assert advice["status"] == status
    assert words in advice["doubt"]


def test_no_finished_cell_still_gives_a_headline(world):
    (advice,) = tables_of([], world[0], missing=3)["recommendation"]
    assert (advice["main"], advice["partial"], advice["status"]) == (True, True, "none")
    assert advice["doubt"].startswith("This verdict is partial")


@pytest.mark.parametrize(
    ("graph", "edges", "headline"),
    [(False, False, "clustering"), (True, False, "edges"), (True, True, "clustering"), (None, True, "edges")],
)
def test_the_headline_prefers_a_pipeline_that_is_not_tied_to_motion(graph, edges, headline):
    rows = [
        {"metric": metric, "tied_to_motion": tied, "status": "none" if tied is None else "tied"}
        for metric, tied in (("clustering", graph), ("edges", edges))
    ]
    assert _headline(rows, None)["metric"] == headline
