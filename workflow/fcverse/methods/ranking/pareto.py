"""The cells that no other beats in both reliability and motion."""

import numpy as np

from fcverse.core.arrays import Bools, Floats


def pareto_front(reliability: Floats, motion: Floats) -> Bools:
    """From the most reliable down, a point is on the front if it has less motion than all before it."""
    points, number = np.unique(np.column_stack([-reliability, motion]).round(10), axis=0, return_inverse=True)
    least_before = np.minimum.accumulate(np.append(np.inf, points[:, 1]))[:-1]
    return (points[:, 1] < least_before)[number]


def dominating(merits: Floats, row: int) -> Bools:
    """Of pipelines x criteria, those that are at least as good as this row in each, and better in one."""
    lead = (merits - merits[row]).round(10)[:, np.isfinite(merits[row])]
    return (lead >= 0).all(axis=1) & (lead > 0).any(axis=1)
