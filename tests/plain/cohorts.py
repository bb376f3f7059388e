"""Designs and values with a planted truth, for the tests of scores."""

from itertools import product

import numpy as np

from fcverse.methods.scores.edges import score_edges
from fcverse.methods.scores.metrics import score_metrics
from fcverse.methods.scores.options import ScoreOptions
from fcverse.stats.design import Design, Parcels, codes


def options(**changes):
    return ScoreOptions(**changes).model_dump(mode="json")


def make_design(subject, **given):
    labels = dict.fromkeys(("visit", "session", "task", "run"), np.full(len(subject), ""))
    rest = {"site": None, "family": None, "covariates": {}, "model_covariates": {}, "motion": {}}
    return Design(**{"subject": subject, **labels, **rest, "dof": np.full(len(subject), 250.0), **given})


def crossed(subjects, **counts):
    """Every subject in every acquisition, such as `crossed(20, session=2, run=2)`."""
    grid = np.array(list(product(range(subjects), *map(range, counts.values())))).T
    return make_design(np.char.zfill(grid[0].astype(str), 4), **dict(zip(counts, grid[1:].astype(str), strict=True)))


def effect(rng, features, *labels):
    """Scans x features of unit variance, equal in scans with the same labels."""
    number = codes(*labels)
    return rng.standard_normal((number.max() + 1, features))[number]


def planted(rng, design, features, icc):
    noise = rng.standard_normal((len(design), features))
    return np.sqrt(icc) * effect(rng, features, design.subject) + np.sqrt(1 - icc) * noise


def edge_scores(values, design, parcels=None, seed=0, **changes):
    return score_edges(lambda: iter([values]), design, parcels or Parcels(), options(**changes), seed)


def metric_scores(values, design, parcels=None, seed=0, **changes):
    return score_metrics({"m": values}, np.eye(len(design)), design, parcels or Parcels(), options(**changes), seed)
