"""Small cohorts as arrays, for prediction and harmonising."""

from dataclasses import replace

import numpy as np

from fcverse.stats.design import Design


def design(subjects, sessions=1, **columns):
    """All subjects' first scans, then their second."""
    rows, blank = subjects * sessions, np.full(subjects * sessions, "")
    names = np.tile([f"{subject:04}" for subject in range(subjects)], sessions)
    session = np.repeat(np.arange(sessions), subjects).astype(str)
    return replace(Design(names, blank, session, blank, blank, None, None, {}, {}, {}, np.full(rows, 99.0)), **columns)


def at_sites(edges, site, rng, size=1.0):
    """Scans x edges, with a shift and a scale for each site and edge."""
    shape = site.max() + 1, edges.shape[1]
    scale = rng.lognormal(0, 0.3 * size, (shape[0], 1)) * rng.lognormal(0, 0.1 * size, shape)
    return edges * scale[site] + size * (rng.normal(size=(shape[0], 1)) + rng.normal(size=shape))[site] / 2
