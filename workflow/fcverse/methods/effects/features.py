"""Tests a set of features, such as the edges of one pipeline, and keeps what joining it with other sets takes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.methods.effects.robust import Estimates
from fcverse.methods.effects.wild import WildBootstrap

if TYPE_CHECKING:
    from fcverse.methods.effects.components import Components

BATCH_VALUES = 2**19
"""Draws x features at a time. They then fit in the processor's cache, and memory does not grow with the features."""


@dataclass(frozen=True)
class FeatureTests:
    """What has an entry per draw has the observed data first."""

    estimates: Estimates
    p_draws: Floats
    """Per feature, the share of draws that reach its |t|."""
    largest: Floats
    """Per draw, the largest |t|."""
    squares: Floats
    """Per draw, the mean of t^2."""
    mean_square: float
    """The mean squared effect, less what sampling error adds to it."""
    changes: Floats
    """How leaving out each family (rows) changes `mean_square` (the first column) and, if asked for, each effect."""
    component: Ints
    """Per edge, as `Components.labels` gives it. Empty without the network-based statistic."""
    extent: Floats
    """Per draw, the edges of the largest component. Empty likewise."""


def fit_features(
    bootstrap: WildBootstrap,
    blocks: Iterable[np.ndarray],
    to_rows: Callable[[np.ndarray], Floats],
    components: "Components | None" = None,
    keep_changes: bool = False,
) -> FeatureTests:
    """Each block is scans x the next features, which `to_rows` maps to the rows of the model."""
    model, draws = bootstrap.model, bootstrap.draws
    parts, kept, reached = [], [], []
    largest, squares, change, mean_square = np.zeros(draws), np.zeros(draws), np.zeros(model.families.max() + 1), 0.0
    width = int(np.clip(BATCH_VALUES // draws, 64, 1024))
    for batch in (to_rows(block[:, at : at + width]) for block in blocks for at in range(0, block.shape[1], width)):
        batch = np.where(np.isfinite(batch).all(axis=0), batch, 0)
        estimates, changes = model.fit(batch)
        parts.append(list(vars(estimates).values()))
        effect, changes = (
            np.nan_to_num(estimates.effect, posinf=0, neginf=0),
            np.where(np.isfinite(changes), changes, 0),
        )
        kept += [changes] * keep_changes
        noise = np.vecdot(changes, changes)
        mean_square += effect @ effect - noise.sum()
        change += 2 * (changes @ effect + noise)

        t = bootstrap.t(batch)
        t[0] = observed = np.nan_to_num(estimates.statistic).clip(-1e12, 1e12)
        if components:
            components.add(t)
        size = np.abs(t, out=t)
        reached.append(np.count_nonzero(size >= size[0], axis=0))
        np.maximum(largest, np.append(np.abs(observed).max(), size[1:].max(axis=1)), out=largest)
        squares += np.vecdot(size, size)
    whole = Estimates(*np.hstack(parts))
    tested = int(np.count_nonzero(~np.isnan(whole.t))) or 1
    return FeatureTests(
        whole,
        np.where(np.isnan(whole.t), np.nan, np.concatenate(reached) / draws),
        largest,
        squares / tested,
        float(mean_square / tested),
        np.column_stack([change / tested, *kept]),
        components.labels() if components else np.empty(0, np.int64),
        components.largest().astype(np.float64) if components else np.empty(0),
    )
