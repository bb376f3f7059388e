"""Models of the edges within a network or between two, and the hubs of a set of edges."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from fcverse.core.arrays import Ints, Row, Texts
from fcverse.methods.prediction.accuracy import Accuracy, p_value
from fcverse.methods.prediction.holdout import Signs
from fcverse.stats.design import Parcels

Pair = tuple[str, str]
HUBS = 10


def edges_by_pair(network: Texts, unassigned: Sequence[str]) -> dict[Pair, Ints]:
    """The edges of each pair of networks that has any. Parcels with no network take no part."""
    names, number = np.unique(network, return_inverse=True)
    ends = np.sort(number[np.array(np.triu_indices(len(network), 1))], axis=0)
    code = ends[0] * len(names) + ends[1]
    named = combinations_with_replacement(np.flatnonzero(~np.isin(names, ["", *unassigned])).tolist(), 2)
    found = {(str(names[a]), str(names[b])): np.flatnonzero(code == a * len(names) + b) for a, b in named}
    return {pair: edges for pair, edges in found.items() if edges.size}


def network_rows(pairs: Sequence[Pair], accuracies: Sequence[Accuracy]) -> list[Row]:
    """The within-network models are one family of tests, and the between-network models another."""
    rows = []
    for kind in ("within", "between"):
        family = [
            (pair, one)
            for pair, one in zip(pairs, accuracies, strict=True)
            if (pair[0] == pair[1]) == (kind == "within")
        ]
        if not family:
            continue
        largest = np.nan_to_num([one.mean_r()[:, 1:] for _, one in family]).max(axis=0)
        for (first, second), accuracy in family:
            for row, null in zip(accuracy.rows(), largest, strict=True):
                r, p = (np.nan if row[key] is None else row[key] for key in ("r", "p_permutation"))
                corrected = {"p_bonferroni": float(np.minimum(p * len(family), 1)), "p_max_r": p_value(r, null)}
                if row["reason"] is None and null.size and len(family) / (1 + null.size) >= 0.05:
                    row["reason"] = f"p_bonferroni cannot fall below 0.05 with under {20 * len(family)} permutations"
                place = {"kind": kind, "network_1": first, "network_2": second, "n_comparisons": len(family)}
                rows.append(place | row | corrected)
    return rows


def hub_rows(signs: Signs, parcels: Parcels, names: Sequence[str]) -> list[Row]:
    """The parcels with the most edges in the network; ties go by parcel order."""
    ends = np.array(np.triu_indices(len(names), 1))
    positive, negative = (np.bincount(ends[:, signs == sign].ravel(), minlength=len(names)) for sign in (1, -1))
    degree = positive + negative
    rows = []
    for rank, node in enumerate(np.argsort(-degree, kind="stable")[: min(HUBS, np.count_nonzero(degree))], start=1):
        rows.append(
            {
                "rank": rank,
                "parcel": names[node],
                "network": None if parcels.network is None else str(parcels.network[node]),
            }
            | dict(zip("xyz", [None] * 3 if parcels.xyz is None else parcels.xyz[node].tolist(), strict=True))
            | {
                "degree": int(degree[node]),
                "positive_degree": int(positive[node]),
                "negative_degree": int(negative[node]),
            }
            | {"n_positive_edges": int((signs > 0).sum()), "n_negative_edges": int((signs < 0).sum())}
        )
    return rows
