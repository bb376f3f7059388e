"""The rows of the tables on system identifiability."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fcverse.core.arrays import Floats, Ints, Row, Texts
from fcverse.methods.scores.features import known_mean
from fcverse.methods.scores.identifiability import Communities
from fcverse.methods.scores.motion import motion_correlation
from fcverse.stats.design import Design


def numbered_networks(names: Texts | None, unassigned: Sequence[str]) -> Ints | None:
    """A number for each parcel's network, and -1 for none."""
    if names is None:
        return None
    return np.where(np.isin(names, ["", *unassigned]), -1, np.unique(names, return_inverse=True)[1])


def modularity_tables(
    name: str, found: dict[str, Communities | Floats], design: Design, weight: Floats
) -> dict[str, pd.DataFrame]:
    """For each partition: a row on its Q in table `name`, and one per acquisition on Q against motion."""
    rows, against_motion = list[Row](), list[pd.DataFrame]()
    for partition, one in found.items():
        q = one.q if isinstance(one, Communities) else one
        row: Row = {
            "partition": partition,
            "mean_q": known_mean(q),
            "sd_q": np.nan,
            "gamma": 1.0,
            "n_communities": None,
        }
        if (known := q[np.isfinite(q)]).size > 1:
            row["sd_q"] = known.std(ddof=1)
        each = motion_correlation(q, design, {"mean weight": weight})
        row |= {"motion_r": known_mean(each["r"].to_numpy(float)), "n_scans": known.size}
        if isinstance(one, Communities):
            row |= {"gamma": one.gamma, "n_communities": one.count.mean(), "reason": one.problem}
        else:
            row["reason"] = "" if known.size else "the parcels have fewer than two networks"
        rows.append(row)
        against_motion.append(each.assign(partition=partition)[["partition", *each.columns]])
    return {name: pd.DataFrame(rows), f"{name}_motion": pd.concat(against_motion)}
