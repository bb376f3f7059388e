"""Cells with planted reliability and motion, scored as the verdict scores them, and the rates that it keeps."""

from dataclasses import replace

import numpy as np

from fcverse.analyses.verdict.options import VerdictOptions
from fcverse.analyses.verdict.tables import verdict_tables
from fcverse.analyses.verdict.wording import Circumstances
from fcverse.methods.ranking.criteria import CRITERIA, Contender
from fcverse.methods.ranking.draws import draw
from fcverse.methods.ranking.held_out import held_out
from fcverse.methods.ranking.ranking import rank
from fcverse.methods.ranking.scorer import Scorer, Settings
from fcverse.methods.scores.similarity import similarity
from fcverse.stats.design import codes
from plain.cohorts import crossed, effect, planted


def moving(rng, design):
    """Motion is skewed, and a trait with an ICC near 0.8."""
    return replace(design, motion={"fd": np.exp(0.4 * planted(rng, design, 1, 0.8)[:, 0])})


def scorer_of(design, seed=0, resamples=500, model="icc1", sample_edges=2000):
    return Scorer(design, Settings(model, None, 0.25, sample_edges, seed), draw(design, resamples, seed))


def alike(rng, design, icc, overlap=0.5):
    """Scans x cells with these ICCs. As with real pipelines, cells share part of both signal and noise."""

    def mixed(*labels):
        return overlap**0.5 * effect(rng, 1, *labels) + (1 - overlap) ** 0.5 * effect(rng, len(icc), *labels)

    return np.sqrt(icc) * mixed(design.subject) + np.sqrt(1 - icc) * mixed(np.arange(len(design)))


def edge_cell(name, scorer, edges, **more):
    found = scorer.edges([edges], edges.shape[1]) | scorer.fingerprints(similarity(lambda: iter([edges])))
    scores = {("edges", criterion): score for criterion, score in found.items()}
    return Contender(name, {"parcellation": "all", "estimator": name, "metric": "edges"}, scores, **more)


def tables_of(cells, scorer, control=None, missing=0, **rules):
    options = VerdictOptions(**{"icc_model": "icc1", **rules}).model_dump(mode="json")
    around = Circumstances(len(set(scorer.design.subject)), len(scorer.design), missing, scorer.lacking, control)
    return verdict_tables(cells, {"edges": "edges"}, around, options)


def metric_scores(scorer, values, criterion):
    return [found[criterion] for found in scorer.metrics(dict(enumerate(values.T))).values()]


def icc_cohorts(icc, cohorts, subjects=60, family=1, resamples=500):
    """For each cohort, the cells' ICC scores. Members of a family are twins with equal values."""
    rng = np.random.default_rng(0)
    small = crossed(subjects // family, run=2)
    design = crossed(subjects, run=2)
    twin = codes(design.subject) // family
    design = replace(design, family=twin.astype(str))
    for seed in range(cohorts):
        values = alike(rng, small, icc)[2 * twin + codes(design.run)]
        yield metric_scores(scorer_of(design, seed, resamples), values, "icc")


def qcfc_cohorts(tie, cohorts, subjects=60, resamples=500):
    """Each cell's metric has this true correlation with motion."""
    rng = np.random.default_rng(0)
    for seed in range(cohorts):
        design = crossed(subjects, run=1)
        motion = rng.standard_normal((subjects, 1))
        values = tie * motion + np.sqrt(1 - tie**2) * alike(rng, design, np.full(len(tie), 0.5))
        yield metric_scores(scorer_of(replace(design, motion={"fd": motion[:, 0]}), seed, resamples), values, "qcfc")


def edge_cohorts(criterion, cells, cohorts, subjects=60, edges=60, icc=0.4, resamples=500):
    """Equal FC cells, whose edges move together and follow motion."""
    rng = np.random.default_rng(0)
    for seed in range(cohorts):
        design = moving(rng, crossed(subjects, run=2))
        scorer, common, scores = scorer_of(design, seed, resamples), planted(rng, design, edges, icc), []
        for _ in range(cells):
            values = (
                common + planted(rng, design, edges, icc) + planted(rng, design, 4, icc)[:, np.arange(edges) % 4] / 2
            )
            values += design.motion["fd"][:, None] * np.linspace(-1, 1, edges)
            if criterion.startswith("fingerprint"):
                scores.append(scorer.fingerprints(similarity(lambda values=values: iter([values])))[criterion])
            else:
                scores.append(scorer.edges([values], edges)[criterion])
        yield scores


def among_equals(cohorts, criterion):
    """Every cell is a true best. The means over cohorts of the share that is tied, and of several scores."""
    found = []
    for scores in cohorts:
        values, check = [score.value for score in scores], held_out(scores, CRITERIA[criterion])
        tied = rank(scores, CRITERIA[criterion], 0.95).tied.mean()
        naive, half = max(values, key=lambda value: CRITERIA[criterion].sign * value), [s.halves for s in scores]
        found.append([tied, naive, np.mean(values), check.held_out, np.nanmean(half), check.optimism])
    return dict(zip(("tied", "naive", "mean", "held_out", "half_mean", "optimism"), np.mean(found, 0), strict=True))
