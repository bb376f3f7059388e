"""Scores the graph metrics of a cell."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.methods.scores.cell import of_metric, start
from fcverse.methods.scores.features import known_mean
from fcverse.methods.scores.nodes import group_rows, node_rows
from fcverse.methods.scores.scored import Scored
from fcverse.stats.design import Design, Parcels


def score_metrics(
    values: Mapping[str, Floats],
    similarity: Floats,
    design: Design,
    parcels: Parcels,
    options: Mapping[str, Any],
    seed: int,
) -> Scored:
    """A metric has a value per scan, or is scans x nodes. A scan leaves the scores of a value that is not finite."""
    scored, reliability, qcfc = start(similarity, design, options, seed)
    for metric, given in values.items():
        features = np.asarray(given, dtype=np.float64).reshape(len(design), -1)
        count, nodal, model = features.shape[1], np.ndim(given) == 2, None
        per_node: dict[str, Floats] = {}
        arrays: dict[str, Floats] = {}
        if reliability:
            estimates, model = reliability.estimate(features), reliability.models[0]
            scored.add(of_metric(metric, {"icc": reliability.rows(estimates, features, np.arange(count))}))
            per_node["icc"] = estimates[model]
            arrays |= {f"icc_{name}": estimates[name] for name in reliability.models}
        if qcfc:
            estimates = qcfc.estimate(features)
            tables, r = qcfc.tables(estimates, features)
            scored.add(of_metric(metric, tables))
            per_node["qcfc_abs_r"] = known_mean(np.abs(r), axis=0)
            arrays |= {"qcfc_r": r, "qcfc_mean_r": known_mean(r, axis=0), "qcfc_abs_r": per_node["qcfc_abs_r"]}
        if nodal and per_node:
            scored.arrays.update({f"{metric}.{name}": array for name, array in arrays.items()})
            signed = {"qcfc_mean_r": arrays["qcfc_mean_r"]} if qcfc else {}
            nodes = [row | {"model": model} for row in node_rows(per_node | signed, count, parcels)]
            scored.add(of_metric(metric, {"nodes": nodes, "node_groups": group_rows(per_node, parcels)}))
    if any(np.ndim(given) == 2 for given in values.values()):
        if not (reliability or qcfc):
            scored.leave_empty(f"{scored.notes['icc']}, and {scored.notes['qcfc']}", "nodes", "node_groups")
        elif not scored.tables["node_groups"]:
            reason = "the parcel table has neither cortex and subcortex as structures nor both hemispheres"
            scored.leave_empty(reason, "node_groups")
    return scored
