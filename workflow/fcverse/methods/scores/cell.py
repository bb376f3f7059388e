"""Scores the FC matrices of a cell, or its graph metrics."""

from collections.abc import Mapping

import numpy as np

from fcverse.core.arrays import Bools, Floats
from fcverse.core.errors import Infeasible
from fcverse.methods.scores import fingerprint, qcfc
from fcverse.methods.scores.features import Blocks, Features, by_pattern, edge_features, known_mean, metric_features
from fcverse.methods.scores.networks import add_networks
from fcverse.methods.scores.nodes import add_node_groups
from fcverse.methods.scores.options import ScoreOptions
from fcverse.methods.scores.reliability import IccTable
from fcverse.methods.scores.scored import Scored
from fcverse.methods.scores.similarity import similarity
from fcverse.stats.design import Design, Parcels
from fcverse.stats.linear import covariate_basis, directions


def score_edges(
    blocks: Blocks, count: int, design: Design, parcels: Parcels, options: ScoreOptions, seed: int
) -> Scored:
    """`blocks` gives the `count` edges of the upper triangle, row by row, and is called a few times."""
    scored, features = Scored(["edges"]), edge_features("edges", blocks, count, options.sample_edges, seed)
    scored.arrays["similarity"] = similarity(features.blocks)
    distance = None if parcels.xyz is None else qcfc.Distance(parcels.xyz)
    reliability, motion = _start(scored.arrays["similarity"], design, options, seed, scored, distance=distance)
    each, r = _score(features, reliability, motion, scored)
    scored.arrays |= {name: values[..., 0, :] for name, values in _arrays(each, r).items()}
    if r is None:
        scored.leave_empty(scored.notes["qcfc"], "qcfc_networks")
        return scored
    for model, found in each.items():
        if len(r):
            scored.amend("icc", ["edges"], {"model": model}, **low_motion(found["icc"][0], r[:, 0]))
    try:
        add_networks(r[:, 0], parcels.network, options.unassigned_networks, scored)
    except Infeasible as reason:
        scored.leave_empty(reason, "qcfc_networks")
    return scored


def score_metrics(
    values: Mapping[str, Floats],
    alike: Floats,
    mean_fc: Floats | None,
    design: Design,
    parcels: Parcels,
    options: ScoreOptions,
    seed: int,
) -> Scored:
    """A metric has a value per scan, or is scans x nodes. A scan leaves the scores of a value that is not finite.

    `alike` is the similarity of the scans' graphs, and `mean_fc` the mean strength of each scan's FC.
    """
    scored = Scored(list(values))
    reliability, motion = _start(alike, design, options, seed, scored, mean_fc=mean_fc)
    for features in metric_features(values, options.sample_edges, seed):
        each, r = _score(features, reliability, motion, scored)
        if reliability and mean_fc is not None:
            in_task = design.task == reliability.repeats.task
            scored.amend("icc", features.names, {}, mean_fc_r=_correlation(features, mean_fc, design, in_task))
        arrays = _arrays(each, r)
        for place, metric in enumerate(features.names):
            if np.ndim(values[metric]) == 2:
                own = {name: array[..., place, :] for name, array in arrays.items()}
                scored.arrays |= {f"{metric}.{name}": array for name, array in own.items()}
                compared = {"icc": own.get(f"icc_{options.icc_models[0]}"), "qcfc_abs_r": own.get("qcfc_abs_r")}
                add_node_groups(metric, {k: v for k, v in compared.items() if v is not None}, parcels, scored)
    if any(np.ndim(given) == 2 for given in values.values()):
        if not (reliability or motion):
            scored.leave_empty(f"{scored.notes['icc']}, and {scored.notes['qcfc']}", "nodes", "node_groups")
        elif not scored.has("node_groups"):
            reason = "the parcel table has neither cortex and subcortex as structures nor both hemispheres"
            scored.leave_empty(reason, "node_groups")
    return scored


def _start(
    alike: Floats,
    design: Design,
    options: ScoreOptions,
    seed: int,
    scored: Scored,
    distance: qcfc.Distance | None = None,
    mean_fc: Floats | None = None,
) -> tuple[IccTable | None, qcfc.QcfcTables | None]:
    """Score the fingerprint, and set up the other two scores. One that the design cannot give gets a note."""
    reliability, motion = None, None
    try:
        given = None if mean_fc is None else {"icc_given_mean_fc": {"mean FC": mean_fc}}
        reliability = IccTable(design, options, seed, given)
        scored.units = reliability.units
    except Infeasible as reason:
        scored.leave_empty(reason, "icc")
    try:
        motion = qcfc.QcfcTables(design, options, seed, distance)
    except Infeasible as reason:
        scored.leave_empty(reason, *qcfc.TABLES)
    try:
        fingerprint.add_fingerprint(alike, design, options, scored)
    except Infeasible as reason:
        scored.leave_empty(reason, *fingerprint.TABLES)
    return reliability, motion


def _score(
    features: Features[str], reliability: IccTable | None, motion: qcfc.QcfcTables | None, scored: Scored
) -> tuple[dict[str, dict[str, Floats]], Floats | None]:
    """Each feature's ICC by model and column, and its r with motion."""
    each = reliability.score(features, scored) if reliability else {}
    means = {column: known_mean(icc) for column, icc in each[reliability.main].items()} if reliability else {}
    return each, motion.score(features, means, scored) if motion else None


def _arrays(each: Mapping[str, Mapping[str, Floats]], r: Floats | None) -> dict[str, Floats]:
    arrays = {f"icc_{model}": found["icc"] for model, found in each.items()}
    if r is not None:
        arrays |= {"qcfc_r": r, "qcfc_mean_r": known_mean(r, axis=0), "qcfc_abs_r": known_mean(np.abs(r), axis=0)}
    return arrays


def _correlation(features: Features[str], mean_fc: Floats, design: Design, in_task: Bools) -> Floats:
    """Each metric's r with mean FC across scans, within sites; for a nodal metric, the mean over nodes."""

    def correlate(values: Floats) -> Floats:
        r = np.full(values.shape[1], np.nan)
        for known, columns in by_pattern(values):
            if len(rows := np.flatnonzero(known & in_task)) > 2:
                both = np.column_stack([mean_fc, values[:, columns]])[rows]
                unit = directions(both, covariate_basis(design.site_covariate(), rows))
                r[columns] = unit[:, 0] @ unit[:, 1:]
        return r

    return known_mean(features.each(correlate)[0])


def low_motion(icc: Floats, r: Floats) -> dict[str, float]:
    """Mean ICC in the fifth of edges with the lowest mean |r|, and in those in the lowest fifth of each acquisition."""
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
