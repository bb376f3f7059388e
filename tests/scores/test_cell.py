"""What a cell's job relies on: the tables' shape, streaming, row order, notes and light imports."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from scipy import stats

from fcverse.methods.scores.agreement import edge_agreement
from fcverse.methods.scores.columns import COLUMNS
from fcverse.methods.scores.motion import score_motion
from fcverse.methods.scores.options import IccModel, ScoreOptions
from fcverse.stats.design import Parcels, codes
from plain.cohorts import crossed, edge_scores, metric_scores, planted, rows

MODELS = list(get_args(IccModel))
PARCELS = Parcels(
    name=np.arange(24).astype(str),
    network=np.tile(["a", "b", "c"], 8),
    structure=np.repeat(["Cortex", "subcortex"], [16, 8]),
    hemisphere=np.tile(["L", "R"], 12),
    xyz=np.random.default_rng(0).standard_normal((24, 3)),
)


@pytest.fixture
def rng():
    return np.random.default_rng(4)


def rich(rng):
    design = crossed(20, visit=2, session=2, run=2)
    age, fd, rms, dof = rng.uniform(50, 100, (4, 160))
    known = {"covariates": {"age": age}, "model_covariates": {"age": age}, "motion": {"fd": fd, "rms": rms}}
    subject = codes(design.subject)
    return replace(design, site=(subject % 2).astype(str), family=(subject // 2).astype(str), dof=dof, **known)


def test_every_column_is_filled(rng):
    design = replace(rich(rng), task=np.full(160, "rest"))
    asked = {"icc_models": MODELS, "bootstraps": 20, "permutations": 20}
    values = planted(rng, design, 276, 0.4)
    results = [
        edge_scores(values, design, PARCELS, **asked).tables,
        metric_scores(values[:, :24], design, PARCELS, mean_fc=values[:, 30], **asked).tables,
        {"icc_motion": rows(score_motion(design, ScoreOptions(**asked), 0))},
    ]
    filled = set()
    for tables in results:
        for name, found in tables.items():
            assert found and {tuple(row) for row in found} == {COLUMNS[name]}
            filled |= {(name, column) for row in found for column, value in row.items() if value is not None}
    empty = {column for name, _ in filled for column in COLUMNS[name] if (name, column) not in filled}
    assert empty == {"reason", "icc_low_motion_strict"}  # no edge is in the lowest fifth of all eight acquisitions


def test_neither_blocks_nor_row_order_change_a_score(rng):
    design, order = rich(rng), rng.permutation(160)
    values = planted(rng, design, 276, 0.1)
    asked = {"icc_models": MODELS, "bootstraps": 20, "permutations": 50, "sample_edges": 100}
    whole = edge_scores(values, design, PARCELS, **asked).tables
    for name, found in edge_scores(
        values[order], design.take(order), PARCELS, blocks=[1, 100, 101], **asked
    ).tables.items():
        for row, expected in zip(found, whole[name], strict=True):
            assert row == pytest.approx(expected, abs=1e-5, nan_ok=True)


def test_a_sample_of_edges_changes_only_the_intervals_and_little(rng):
    design = replace(crossed(40, session=2), motion={"fd": rng.random(80)})
    values = planted(rng, design, 5, 0.5) @ rng.standard_normal((5, 3000)) + rng.standard_normal((80, 3000))
    full, part = (edge_scores(values, design, sample_edges=count).tables for count in (3000, 500))
    assert (part["icc"][0]["icc"], part["qcfc"][0]["n_null_features"]) == (full["icc"][0]["icc"], 500)
    for table, column in (("icc", "ci_low"), ("icc", "ci_high"), ("qcfc", "null_low"), ("qcfc", "null_high")):
        assert part[table][0][column] == pytest.approx(full[table][0][column], abs=0.01)


@pytest.mark.parametrize(
    ("design", "reasons"),
    [
        (crossed(9), {"icc": "no subject has more", "fingerprint": "no subject has more", "qcfc": "no measure"}),
        (replace(crossed(2, run=2), motion={"fd": np.arange(4.0)}), {"icc": "only 2", "qcfc": "too few subjects: 2"}),
        (replace(crossed(9), motion={"fd": np.full(9, 0.1)}), {"qcfc": "motion is constant"}),
        (replace(crossed(9), motion={"fd": np.full(9, np.nan)}), {"qcfc": "no scan has"}),
        (replace(crossed(5, run=2), run=np.arange(10).astype(str)), {"fingerprint": "same names"}),
        (crossed(1), {"icc": "no subject has more"}),
    ],
)
def test_a_score_that_the_data_cannot_give_has_a_note(rng, design, reasons):
    values = rng.standard_normal((len(design), 6))
    for scored in (edge_scores(values, design), metric_scores(values, design)):
        assert scored.notes.keys() == {name for name, found in scored.tables.items() if not found}
        assert all(reason in scored.notes[table] for table, reason in reasons.items())


@pytest.mark.filterwarnings("error")
def test_tiny_ragged_cohorts_never_raise_or_warn(rng):
    for _ in range(6):
        design = rich(rng).take(np.flatnonzero(rng.random(rng.integers(8, 80)) < 0.6))
        values = rng.integers(0, 2, (len(design), 276)) * (rng.random((len(design), 1)) < 0.8) * 1.0
        values[:, 0] = 0
        asked = {"icc_models": MODELS, "bootstraps": 10, "permutations": 10}
        nodal = np.where(rng.random((len(design), 24)) < 0.01, np.nan, values[:, :24])
        for scored in (edge_scores(values, design, PARCELS, **asked), metric_scores(nodal, design, PARCELS, **asked)):
            assert all(found or scored.notes[name] for name, found in scored.tables.items())


def test_cortex_is_compared_with_subcortex_and_left_with_right(rng):
    design = crossed(40, session=2)
    scored = metric_scores(planted(rng, design, 24, np.repeat([0.7, 0.3], [16, 8])), design, PARCELS)
    tables, icc = scored.tables, scored.arrays["m.icc_icc1"]
    assert tables["icc"][0]["icc"] == pytest.approx(icc.mean())
    groups = {
        "structure": (icc[:16], icc[16:]),
        "hemisphere": (icc[::2], icc[1::2]),
        "hemisphere in cortex": (icc[:16:2], icc[1:16:2]),
        "hemisphere in subcortex": (icc[16::2], icc[17::2]),
    }
    for row, (contrast, (a, b)) in zip(tables["node_groups"], groups.items(), strict=True):
        u = stats.mannwhitneyu(a, b).statistic
        found = [row[name] for name in ("contrast", "mean_a", "mean_b", "rank_biserial")]
        assert found == pytest.approx([contrast, a.mean(), b.mean(), 2 * u / (len(a) * len(b)) - 1])


def test_agreement_of_estimators_equals_scipy(rng):
    first = rng.standard_normal((4, 50))
    second = np.round(np.exp(first) + rng.standard_normal((4, 50)))
    each = [np.mean(list(map(f, first, second)), axis=0)[0] for f in (stats.pearsonr, stats.spearmanr)]
    group = [f(first.mean(axis=0), second.mean(axis=0))[0] for f in (stats.pearsonr, stats.spearmanr)]
    row = edge_agreement(list(first), list(second))
    assert tuple(row) == COLUMNS["estimator_agreement"] and list(row.values()) == pytest.approx([*each, *group, 4])
