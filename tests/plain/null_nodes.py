"""How often `node_groups` tells cortex from subcortex, when the nodes of each go together but score alike."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fcverse.core.seeds import generator
from fcverse.stats.design import Parcels
from plain.cohorts import effect, lab, metric_scores, trait

SUBCORTEX = np.arange(40) >= 28
PARCELS = Parcels(structure=np.where(SUBCORTEX, "subcortex", "cortex"))
NODE_DESIGNS = {
    "20 subjects": {"subjects": 20},
    "60 subjects at three sites, with lost scans": {"subjects": 60, "sites": 3, "lost": 0.1},
    "30 pairs of twins": {"subjects": 60, "twins": True},
}


def node_rows(rng, people, planted=False):
    """If `planted`, the subcortex has an ICC of 0.3 against 0.55, and follows motion more."""
    design = lab(rng, **people)

    def related(values):
        return 0.6**0.5 * values[:, :40] + 0.4**0.5 * values[:, 40 + SUBCORTEX]

    moved, icc = trait(rng, design, 1), np.where(SUBCORTEX & planted, 0.3, 0.55)
    values = icc**0.5 * related(trait(rng, design, 42))
    values += (1 - icc) ** 0.5 * related(effect(rng, 42, np.arange(len(design))))
    shaking = moved + effect(rng, 1, np.arange(len(design)))
    values += np.where(SUBCORTEX & planted, 0.4, 0.15) * shaking
    design = replace(design, motion={"mean_fd": 1 + 0.1 * shaking[:, 0]})
    return metric_scores(values, design, PARCELS, permutations=0).tables["node_groups"]


def node_rates(name, cohorts, planted=False):
    rng = generator("node cohorts", name)
    rows = pd.DataFrame([row for _ in range(cohorts) for row in node_rows(rng, NODE_DESIGNS[name], planted)])
    return (rows.p <= 0.05).groupby(rows.score).mean()
