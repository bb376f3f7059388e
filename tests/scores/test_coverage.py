"""Intervals and p values keep their stated rates, over simulated cohorts."""

from dataclasses import replace

import numpy as np
import pytest

from fcverse.methods.scores.qcfc import Qcfc
from fcverse.methods.scores.reliability import Reliability
from fcverse.stats.design import codes
from plain.cohorts import crossed, effect, options, planted


def coverage(model, subjects, features, sites, cohorts, bootstraps):
    """The share of intervals that hold the planted ICC of 0.5. A tenth of the scans are missing."""
    rng = np.random.default_rng(0)
    design = crossed(subjects, visit=2, run=2).take(rng.random(4 * subjects) > 0.1)
    design = replace(design, site=(codes(design.subject) % sites).astype(str) if sites > 1 else None)
    reliability, held = Reliability(design, options(icc_models=[model], bootstraps=bootstraps), 0), 0
    for _ in range(cohorts):
        if model == "lmm":
            values = (
                planted(rng, design, features, 2 / 3) + effect(rng, features, design.subject, design.visit) / 3**0.5
            )
        else:
            values = planted(rng, design, features, 0.5)
        if features > 1:  # edges that rise and fall together, as real ones do
            values = values + planted(rng, design, 5, 0.5)[:, np.arange(features) % 5]
        if sites > 1:
            values = values + effect(rng, features, design.site)
        (row,) = reliability.rows(reliability.estimate(values), values, np.arange(features))
        held += row["ci_low"] <= 0.5 <= row["ci_high"]
    return held / cohorts


@pytest.mark.parametrize(
    ("model", "features", "sites"),
    [
        ("icc1", 1, 1),
        ("icc1", 1, 6),
        ("icc1", 40, 1),
        ("agreement", 1, 1),
        ("consistency", 1, 1),
        ("same_session", 1, 1),
        ("between_visits", 1, 1),
        ("lmm", 1, 1),
    ],
)
def test_icc_intervals_hold_the_truth(model, features, sites):
    assert 0.88 <= coverage(model, 60, features, sites, cohorts=300, bootstraps=300) <= 0.98


def false_alarms(cohorts, permutations):
    """The share of null cohorts with p <= 0.05, where motion and edges are both traits, and both follow site."""
    rng, alarms = np.random.default_rng(0), 0
    design = crossed(40, session=2).take(rng.random(80) > 0.1)
    design = replace(design, site=(codes(design.subject) % 2).astype(str))
    spread = 1 + 2 * (design.site == "1")[:, None]
    for seed in range(cohorts):
        age = effect(rng, 1, design.subject)
        motion = spread * np.exp(0.5 * planted(rng, design, 1, 0.8)) + age
        values = spread * planted(rng, design, 4, 0.8) @ rng.standard_normal((4, 30)) + age
        study = replace(design, covariates={"age": age[:, 0]}, motion={"fd": motion[:, 0]})
        qcfc = Qcfc(study, options(permutations=permutations), seed)
        alarms += qcfc.tables(qcfc.estimate(values), values)[0]["qcfc"][0]["p_permutation"] <= 0.05
    return alarms / cohorts


def test_the_permutation_test_rejects_a_twentieth_of_nulls():
    assert 0.02 <= false_alarms(400, 99) <= 0.08
