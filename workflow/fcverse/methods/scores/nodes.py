"""Compares the scores of nodes between cortex and subcortex, and between hemispheres."""

import numpy as np
from scipy.special import ndtr

from fcverse.core.arrays import Bools, Floats
from fcverse.methods.scores.scored import Scored
from fcverse.stats.correlation import ranks
from fcverse.stats.design import Parcels


def contrasts(parcels: Parcels) -> dict[tuple[str, str, str], tuple[Bools, Bools]]:
    """The groups of nodes that the parcel table can tell apart, by (contrast, first group, second group)."""
    found, regions = {}, {}
    if parcels.structure is not None:
        regions = {name: np.char.lower(parcels.structure) == name for name in ("cortex", "subcortex")}
        found["structure", "cortex", "subcortex"] = regions["cortex"], regions["subcortex"]
    if parcels.hemisphere is not None:
        side = np.char.lower(parcels.hemisphere)
        left, right = np.isin(side, ["l", "lh", "left"]), np.isin(side, ["r", "rh", "right"])
        found["hemisphere", "left", "right"] = left, right
        if regions and all(region.any() for region in regions.values()):
            for name, region in regions.items():
                found[f"hemisphere in {name}", "left", "right"] = left & region, right & region
    return {names: groups for names, groups in found.items() if all(group.any() for group in groups)}


def add_node_groups(metric: str, scores: dict[str, Floats], parcels: Parcels, scored: Scored) -> None:
    for (contrast, name_a, name_b), groups in contrasts(parcels).items():
        for score, values in scores.items():
            a, b = (values[group & np.isfinite(values)] for group in groups)
            names = {"score": score, "contrast": contrast, "group_a": name_a, "group_b": name_b}
            found = {"mean_a": a.mean(), "mean_b": b.mean()} | _mann_whitney(a, b) if len(a) and len(b) else {}
            scored.add("node_groups", [metric], n_a=len(a), n_b=len(b), **names, **found)


def _mann_whitney(a: Floats, b: Floats) -> dict[str, float]:
    """By the normal approximation, corrected for ties and continuity."""
    rank, pairs = ranks(np.concatenate([a, b])), len(a) * len(b)
    excess = rank[: len(a)].sum() - len(a) * (len(rank) + 1) / 2
    spread = np.sqrt(pairs * rank.var() / (len(rank) - 1))
    p = min(1.0, 2 * float(ndtr((0.5 - abs(excess)) / spread))) if spread else 1.0
    return {"rank_biserial": float(2 * excess / pairs), "p": p}
