"""QC-FC by pair of networks."""

from collections.abc import Sequence

import numpy as np

from fcverse.core.arrays import Floats, Row, Texts
from fcverse.core.errors import Infeasible
from fcverse.methods.scores.features import known_mean


def network_rows(r: Floats, network: Texts | None, unassigned: Sequence[str]) -> list[Row]:
    """From r as acquisitions x edges, a row per pair of networks, the most tied to motion first."""
    if network is None:
        raise Infeasible("the parcel table has no network column")
    names, number = np.unique(network, return_inverse=True)
    assigned = ~np.isin(network, ["", *unassigned])
    i, j = np.triu_indices(len(network), 1)
    edges = np.flatnonzero(assigned[i] & assigned[j] & np.isfinite(r).any(axis=0))
    if not edges.size:
        raise Infeasible("no edge between parcels with a network has a correlation with motion")
    a, b = number[i[edges]], number[j[edges]]
    pair = np.minimum(a, b) * len(names) + np.maximum(a, b)
    order = np.argsort(pair, kind="stable")
    pairs, starts = np.unique(pair[order], return_index=True)
    rows = []
    for code, members in zip(pairs, np.split(edges[order], starts[1:]), strict=True):
        part = r[:, members]
        medians = [np.median(np.abs(each[known])) for each in part if (known := np.isfinite(each)).any()]
        row: Row = {"network_a": str(names[code // len(names)]), "network_b": str(names[code % len(names)])}
        row |= {"n_edges": len(members), "median_abs_r": float(np.mean(medians))}
        row |= {name: float(known_mean(known_mean(x))) for name, x in (("mean_abs_r", np.abs(part)), ("mean_r", part))}
        rows.append(row)
    rows.sort(key=lambda row: -row["median_abs_r"])
    return [row | {"rank": rank} for rank, row in enumerate(rows, 1)]
