"""The verdict of Jiang's whole grid, 48,384 graph cells: scoring from one real FC cell, and rankings of full size."""

import sys
import tracemalloc
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from fcverse.analyses.verdict.contest import Contest, OwnScores
from fcverse.analyses.verdict.options import VerdictOptions
from fcverse.analyses.verdict.scorebook import Scorebook, circumstances_of, read_scores
from fcverse.analyses.verdict.tables import VerdictTables
from fcverse.methods.ranking.measures import Panel
from fcverse.methods.scores.options import ScoreOptions
from harness import Figure, cpu_seconds

sys.path.append(str(Path(__file__).parents[1]))
from plain.cohorts import crossed, planted
from plain.multiverses import moving

SHAPE = {"parcellation": 24, "denoise": 1, "band": 7, "estimator": 1, "transform": 4, "filter": 12, "weighting": 3}
PIPELINES, GLOBAL, NODAL, NODES = 24_192, 7, 10, 858
"""Each pipeline has a cell of global metrics and one of nodal metrics."""


def scored(panel, values):
    book = Scorebook(2000, 0)
    book.add_metrics(panel, {("one", name): given for name, given in values.items()})
    book.add_similarity(
        panel, ("one", "level"), np.corrcoef(values["0"].reshape(len(panel.design), -1) + np.arange(NODES))
    )
    return book


def contest_of(book, is_mean, rng):
    """Every pipeline is like the one that was scored, with noise of its own in the score and in each half-sample."""
    pipelines = pd.DataFrame(
        product(*(map(str, range(count)) for count in SHAPE.values())), columns=list(SHAPE), dtype=object
    )
    pipelines = pipelines.assign(metric="level", cell="one", noise=False, apart="", flags=[[]] * PIPELINES)
    scores = {}
    for name, one in read_scores([book.pages()["0"], book.pages()["level"]], pipelines[:1]).items():
        many, noise = one.take([0] * PIPELINES), 0.03 * rng.standard_normal((PIPELINES, 501), dtype=np.float32)
        scores[name] = replace(many, score=many.score + noise[:, 0], halves=many.halves + noise[:, 1:])
    pipelines["cell"] = pipelines.index.astype(str)
    return Contest("0", "level", is_mean, pipelines, pipelines[:0].assign(same_as=""), scores)


def run():
    rng, options = np.random.default_rng(0), VerdictOptions()
    design = moving(rng, crossed(41, visit=2, session=2, run=2))
    panel, scoring, ranking, peak = Panel(design, ScoreOptions(), None, options.resamples, 0), 0, 0, 0
    for count, width in ((GLOBAL, 1), (NODAL, NODES)):
        values = {str(metric): planted(rng, design, width, 0.5) for metric in range(count)}
        scoring += PIPELINES * cpu_seconds(lambda values=values: scored(panel, values), 2)
        tracemalloc.start()
        contest = contest_of(scored(panel, values), width > 1, rng)
        tables = VerdictTables([*SHAPE, "metric"], circumstances_of(panel, {}), options, None, lambda *_: OwnScores())
        ranking += count * cpu_seconds(lambda tables=tables, contest=contest: tables.add(contest), 1)
        kept = sum(part.memory_usage(deep=False).sum() for parts in tables.parts.values() for part in parts)
        peak = max(peak, tracemalloc.get_traced_memory()[1] + 2 * (GLOBAL + NODAL) * kept)
        tracemalloc.stop()
    yield Figure("Verdict, 48,384 cells x 328 scans: scoring, in 168 jobs (one pipeline, scaled)", scoring / 3600, "h")
    yield Figure("The same: the one job that ranks (one global and one nodal metric, scaled)", ranking / 60, "min")
    yield Figure("The same: that job's memory (one metric's peak, and twice the tables of all)", peak / 1e9, "GB", 4)
