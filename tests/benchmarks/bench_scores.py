"""ICC and QC-FC beside pingouin, REML beside statsmodels, and the whole scoring of a cell."""

import warnings
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pingouin as pg
import statsmodels.formula.api as smf

from fcverse.analyses.verdict.levels import AXES, compare_levels
from fcverse.methods.scores.edges import score_edges
from fcverse.methods.scores.features import slices
from fcverse.methods.scores.metrics import score_metrics
from fcverse.methods.scores.options import ScoreOptions
from fcverse.methods.scores.qcfc import Qcfc
from fcverse.methods.scores.reliability import Reliability
from fcverse.stats.design import Design, Parcels, codes
from harness import Figure, Race, cpu_seconds

NODES, SLICE = 119, 20
EDGES = NODES * (NODES - 1) // 2


def cohort(rng, subjects, visits):
    """Four scans a visit. The time that these scores take does not depend on whether values are real."""
    subject, visit, session, run = np.array(list(product(range(subjects), range(visits), range(2), range(2)))).T
    covariates = {"age": rng.uniform(22, 36, subjects)[subject], "sex": np.where(subject % 2, "F", "M")}
    labels = [each.astype(str) for each in (subject, visit, session, np.full(len(run), "rest"), run)]
    interval = {"interval": rng.uniform(30, 300, subjects)[subject] * visit}
    motion, dof = {"fd": rng.random(len(run))}, np.full(len(run), 250.0)
    design = Design(*labels, None, None, covariates, covariates | interval, motion, dof)
    levels = subject, codes(subject, visit), np.arange(len(run))
    return design, sum(rng.standard_normal((level.max() + 1, EDGES))[level] for level in levels)


def options(**changes):
    return ScoreOptions(**changes).model_dump()


def estimate_all(scorer, values):
    return [scorer.estimate(values[:, part]) for part in slices(values.shape[1], len(values))]


def races(design, values):
    table = pd.DataFrame({"subject": design.subject, "scan": design.acquisition_codes(), "fd": design.motion["fd"]})
    table = table.assign(age=design.covariates["age"], sex=1.0 * (design.covariates["sex"] == "F"))
    tables = [table.assign(y=y) for y in values.T[:SLICE]]
    theirs = cpu_seconds(lambda: [pg.intraclass_corr(each, "subject", "scan", "y") for each in tables], 2)
    asked = options(icc_models=["icc1", "agreement", "consistency"], bootstraps=0)
    ours = cpu_seconds(lambda: estimate_all(Reliability(design, asked, 0), values))
    peer = f"pingouin, scaled from {SLICE} edges"
    yield Race(f"three forms of ICC, {EDGES:,} edges x 240 scans", ours, peer, theirs * EDGES / SLICE, 1000)

    tables = [scans for each in tables for _, scans in each.groupby("scan")]
    theirs = cpu_seconds(lambda: [pg.partial_corr(each, "y", "fd", covar=["age", "sex"]) for each in tables], 2)

    def qcfc():
        scorer = Qcfc(design, options(permutations=0), 0)
        return scorer.tables(scorer.estimate(values), values)

    work = f"QC-FC with covariates and FDR, {EDGES:,} edges x 4 acquisitions"
    yield Race(work, cpu_seconds(qcfc), peer, theirs * EDGES / SLICE, 500)


def mixed_race(design, values):
    table = pd.DataFrame({"subject": design.subject, "visit": design.visit, **design.model_covariates})
    formula = {"groups": "subject", "re_formula": "1", "vc_formula": {"visit": "0 + C(visit)"}}
    models = [smf.mixedlm("y ~ age + sex + interval", table.assign(y=y), **formula) for y in values.T[:5]]
    theirs = cpu_seconds(lambda: [model.fit(reml=True) for model in models], 1) * EDGES / len(models)
    asked = options(icc_models=["lmm"], bootstraps=0)
    ours = cpu_seconds(lambda: estimate_all(Reliability(design, asked, 0), values))
    work = f"three-level REML, {EDGES:,} features x {len(design)} unbalanced scans"
    return Race(work, ours, "statsmodels, scaled from 5 features", theirs, 100)


def run():
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    design, values = cohort(rng, 60, 1)
    yield from races(design, values)

    retest, features = cohort(rng, 42, 2)
    kept = rng.permutation(len(retest))[:328]
    yield mixed_race(retest.take(kept), features[kept])

    parcels = Parcels(network=(np.arange(NODES) % 8).astype(str), xyz=rng.standard_normal((NODES, 3)))
    seconds = cpu_seconds(lambda: score_edges(lambda: iter([values]), design, parcels, options(), 0), 2)
    yield Figure(f"all default scores of {EDGES:,} edges x 240 scans, with intervals and null", seconds, "s")
    metrics, alike = {str(n): values[:, n] for n in range(7)}, np.corrcoef(values)
    seconds = cpu_seconds(lambda: score_metrics(metrics, alike, design, parcels, options(), 0))
    yield Figure("all default scores of 7 graph metrics x 240 scans", seconds, "s", 0.1)
    unequal, asked = replace(retest, motion={}).take(kept), options(icc_models=["lmm", "lmm_jiang"])
    metrics, alike = {str(n): features[kept, n] for n in range(7)}, np.corrcoef(features[kept])
    seconds = cpu_seconds(lambda: score_metrics(metrics, alike, unequal, parcels, asked, 0))
    yield Figure("mixed model of 7 graph metrics x 328 scans, with 1,000 refits each", seconds, "s")

    grid = product(*([f"level{n}" for n in range(count)] for count in (24, 1, 7, 1, 4, 12, 1, 7)))
    icc = pd.DataFrame(grid, columns=AXES)
    icc = icc.assign(model="icc1", icc=rng.random(len(icc)), vb=rng.random(len(icc)), vw=rng.random(len(icc)))
    yield Figure("comparing the levels of 8,064 cells x 7 metrics", cpu_seconds(lambda: compare_levels(icc), 1), "s")
