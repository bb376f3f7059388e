"""Scores the FC matrices of a cell, a block of edges at a time."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints, Row
from fcverse.core.errors import Infeasible
from fcverse.methods.scores.cell import of_metric, start
from fcverse.methods.scores.features import PerFeature, known_mean, slices
from fcverse.methods.scores.networks import network_rows
from fcverse.methods.scores.qcfc import Distance, Qcfc
from fcverse.methods.scores.reliability import Reliability
from fcverse.methods.scores.scored import Scored
from fcverse.methods.scores.similarity import similarity
from fcverse.stats.design import Design, Parcels
from fcverse.stats.resampling import sample_features

Blocks = Callable[[], Iterator[Floats]]


def score_edges(blocks: Blocks, design: Design, parcels: Parcels, options: Mapping[str, Any], seed: int) -> Scored:
    """`blocks()` yields scans x consecutive edges of the upper triangle, row by row. It is called twice."""
    widths: list[int] = []

    def measured() -> Iterator[Floats]:
        for block in blocks():
            widths.append(block.shape[1])
            yield block

    alike = similarity(measured)
    scored, reliability, qcfc = start(alike, design, options, seed)
    scored.arrays["similarity"] = alike
    sampled = sample_features(sum(widths), options["sample_edges"], seed)
    estimates, sample = _estimate(blocks, [s for s in (reliability, qcfc) if s], len(design), sum(widths), sampled)
    r = np.empty((0, sum(widths)))
    if qcfc:
        tables, r = qcfc.tables(estimates, sample, None if parcels.xyz is None else Distance(parcels.xyz))
        scored.add(of_metric("edges", tables))
        scored.arrays.update(qcfc_r=r, qcfc_mean_r=known_mean(r, 0), qcfc_abs_r=known_mean(abs(r), 0))
        try:
            rows = network_rows(r, parcels.network, options["unassigned_networks"])
            scored.add(of_metric("edges", {"qcfc_networks": rows}))
        except Infeasible as reason:
            scored.leave_empty(reason, "qcfc_networks")
    else:
        scored.leave_empty(scored.notes["qcfc"], "qcfc_networks")
    if reliability:
        rows = reliability.rows(estimates, sample, sampled)
        scored.add(of_metric("edges", {"icc": [row | low_motion(estimates[row["model"]], r) for row in rows]}))
        scored.arrays.update({f"icc_{model}": estimates[model] for model in reliability.models})
    return scored


def low_motion(icc: Floats, r: Floats) -> Row:
    """Mean ICC in the fifth of edges with the lowest mean |r|, and in those in the lowest fifth of each acquisition."""
    if not len(r):
        return {}
    strict = np.all([_lowest_fifth(each) for each in np.abs(r)], axis=0)
    return {
        "icc_low_motion": float(known_mean(icc[_lowest_fifth(known_mean(np.abs(r), axis=0))])),
        "icc_low_motion_strict": float(known_mean(icc[strict])),
        "n_low_motion_strict": int(strict.sum()),
    }


def _lowest_fifth(size: Floats) -> Bools:
    """Rounded down; NaN sorts last."""
    count, lowest = np.isfinite(size).sum() // 5, np.zeros(len(size), dtype=bool)
    lowest[np.argpartition(size, count)[:count]] = True
    return lowest


def _estimate(
    blocks: Blocks, scorers: list[Reliability | Qcfc], scans: int, edges: int, sampled: Ints
) -> tuple[PerFeature, Floats]:
    """Every edge's scores, and the values of the sampled edges."""
    estimates: PerFeature = {}
    sample, done = np.empty((scans, len(sampled))), 0
    for block in blocks() if scorers else ():
        for columns in slices(block.shape[1], scans):
            values = np.ascontiguousarray(block[:, columns], dtype=np.float64)
            end = done + values.shape[1]
            for scorer in scorers:
                for name, result in scorer.estimate(values).items():
                    if not done:
                        estimates[name] = np.empty((*result.shape[:-1], edges), dtype=result.dtype)
                    estimates[name][..., done:end] = result
            low, high = np.searchsorted(sampled, [done, end])
            sample[:, low:high] = values[:, sampled[low:high] - done]
            done = end
    return estimates, sample
