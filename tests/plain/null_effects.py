"""How often each test of a hypothesis rejects, in cohorts with no effect and with a planted one."""

import numpy as np
import pandas as pd

from fcverse.analyses.hypothesis.choices import curves_of, level_differences
from fcverse.analyses.hypothesis.familywise import Nulls
from fcverse.analyses.hypothesis.specification import Specification
from fcverse.core.seeds import generator
from plain.effects import EDGES, PAIRS, cohort, features_of, fitted_cells, null_edges

GROUP = {"variable": "group", "contrast": ["patient", "control"]}
DESIGNS = {
    "30 against 30": ({}, {}, [GROUP]),
    "15 with twice the SD of 60": ({"sizes": (15, 60)}, {"patient_sd": 2}, [GROUP]),
    "15 with half the SD of 60": ({"sizes": (15, 60)}, {"patient_sd": 0.5}, [GROUP]),
    "40 against 80, five sites": ({"sizes": (40, 80), "sites": 5}, {"patient_sd": 1.5}, [GROUP]),
    "a trait in 40 pairs of twins": ({"sizes": (40, 40), "twins": True}, {}, [{"variable": "score"}]),
    "three groups of 15, 40 and 25": ({"sizes": (15, 40, 25)}, {"patient_sd": 2}, [{"variable": "group"}]),
    "change by group, with dropouts": (
        {"sizes": (30, 50), "sites": 2, "sessions": 2, "dropout": 0.2},
        {"patient_sd": 2},
        [GROUP | {"change": [1, 2]}],
    ),
    "a drug within 36, with dropouts": (
        {"sizes": (18, 18), "sessions": 2, "dropout": 0.25},
        {},
        [{"variable": "drug"}],
    ),
    "three hypotheses, twins, sites, dropouts": (
        {"sizes": (40, 60), "sites": 3, "twins": True, "sessions": 2, "dropout": 0.2},
        {"patient_sd": 1.5},
        [GROUP, {"variable": "drug"}, {"variable": "score", "change": [1, 2]}],
    ),
    "15 against 60, skewed": ({"sizes": (15, 60)}, {"skewed": True}, [GROUP]),
    "the same, with twice the SD": ({"sizes": (15, 60)}, {"skewed": True, "patient_sd": 2}, [GROUP]),
    "the same, at three sites": ({"sizes": (15, 60), "sites": 3}, {"skewed": True, "patient_sd": 2}, [GROUP]),
    "patients' scans are shorter": ({"shorter": True}, {}, [GROUP]),
    "patients of middle age, edges curved in age": ({"middle_aged": True}, {"curved": True}, [GROUP]),
    "10 against 10": ({"sizes": (10, 10)}, {}, [GROUP]),
}
PLANTED = 0.8
"""What a group, a drug or two SDs of a trait add to the ten edges within one network. An edge's own SD is about 1."""


def null_rates(design, cohorts):
    rng = generator("null cohorts", design)
    return pd.DataFrame([_rejections(rng, *DESIGNS[design], seed) for seed in range(cohorts)]).mean()


def power(design, cohorts):
    """How often the finding says that there is an effect, when there is one."""
    rng = generator("planted cohorts", design)
    return np.mean([_rejections(rng, *DESIGNS[design], seed, PLANTED)["Finding"] for seed in range(cohorts)])


def exposure(scans, hypothesis):
    name = hypothesis["variable"]
    values = {"group": scans.group == "patient", "drug": scans.drug, "score": scans.score / scans.score.std() / 2}[name]
    return (values * (scans.session == "2") if "change" in hypothesis else values).to_numpy(float)


def _rejections(rng, people, noise, hypotheses, seed, effect=0):
    """One of two pipelines is noisier and, with dropouts, loses more scans. Rates are of the first hypothesis."""
    scans = cohort(rng, **people)
    edges, kept = null_edges(rng, scans, **noise), np.flatnonzero(rng.random(len(scans)) > people.get("dropout", 0) / 4)
    edges[:, PAIRS["C", "C"]] += effect * exposure(scans, hypotheses[0])[:, None]
    noisy = edges[kept] + 0.5 * rng.normal(size=(len(kept), EDGES))
    pipelines = {("none", "pearson"): features_of(edges), ("censor", "pearson"): (kept, features_of(noisy))}
    questions, cells, _ = fitted_cells(scans, pipelines, hypotheses, 199, seed)
    nulls, curves = Nulls(), {}
    for cell in cells:
        nulls.add_pipeline(cell.pipeline, cell.load())
    for cell in cells:
        for heading, tests in cell.load():
            if heading.hypothesis == questions[0].name:
                one = Specification(cell, heading, tests, cell.load(), nulls, all_nodes=True)
                curves.setdefault((heading.names.kind, heading.contrast), []).append(one)
    of = {kind: [one for key, own in curves.items() if key[0] == kind for one in own] for kind, _ in curves}
    choices = level_differences(
        [one for own in curves.values() for one in curves_of(own) if not one.labels["first"]], seed
    )
    network = of["network"][0].columns
    smallest = {
        "Finding": min(nulls.of_hypothesis(question.name)[1] for question in questions),
        **{kind.title(): min(one.p_fwe.min() for one in of[kind]) for kind in ("global", "node", "network", "edge")},
        "NBS": min((row["p_fwe"] for one in of["edge"] for row, _ in one.components), default=1),
        "Joint": of["edge"][0].summary["p_joint"],
        "FDR": of["edge"][0].columns["p_fdr"].min(initial=1),
        "Choice": min(row["p_fwe"] for row, _ in choices if row["metric"] == "efficiency"),
        "Size": min(row["p_fwe"] for row, _ in choices if row["measure"] == "mean_square"),
    }
    missed = np.mean((network["ci_low"] > 0) | (network["ci_high"] < 0))
    return {name: p <= 0.05 for name, p in smallest.items()} | {"Interval": missed}
