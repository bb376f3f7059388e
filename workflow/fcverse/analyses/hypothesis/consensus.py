"""Each feature across the pipelines that have it: how many find it, and with which sign."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fcverse.analyses.hypothesis.cell import CURVED
from fcverse.analyses.hypothesis.choices import varying_axes
from fcverse.analyses.hypothesis.columns import Block
from fcverse.analyses.hypothesis.specification import Specification
from fcverse.core.arrays import Floats, Ints, Texts
from fcverse.methods.ranking.shares import axis_shares

FEATURES_AT_ONCE = 500


class Consensus:
    """One contrast on one metric, and for nodes and edges in one parcellation. Features are matched by name."""

    def __init__(self, members: Sequence[Specification]) -> None:
        self.members = members
        self.first, self.second, self.places = _aligned(members)
        self.effects = np.full((len(members), len(self.first)), np.nan)
        """Pipelines x features."""
        self.p_fwe = np.ones(len(self.first))
        self.listed = np.zeros(len(self.first), bool)
        found = np.zeros((2, len(self.first)))
        for row, (member, places) in enumerate(zip(members, self.places, strict=True)):
            self.effects[row, places] = member.effect
            self.p_fwe[places] = np.fmin(self.p_fwe[places], member.p_fwe)
            self.listed[places] |= member.survives if member.heading.names.kind == "edge" else ~np.isnan(member.effect)
            found[:, places] += member.found * np.array([member.effect < 0, member.effect > 0])
        self.counts = np.count_nonzero(~np.isnan(self.effects), axis=0)
        self.found = found / np.maximum(self.counts, 1)
        """The shares of pipelines that find each feature lower, and higher."""

    def of_features(self) -> Block:
        """A row per feature. Its sign is the one that more pipelines find or, failing that, the median's."""
        features, start = np.flatnonzero(self.listed), self.members[0].shared
        effects, (lower, higher) = self.effects[:, features], self.found[:, features]
        median = np.nanmedian(effects, axis=0) if features.size else np.empty(0)
        sign = np.where(np.where(lower == higher, median, higher - lower) < 0, -1, 1)
        return start | ({"parcellation": None} if start["kind"] in CURVED else {}), {
            "first": self.first[features],
            "second": self.second[features],
            "n_cells": self.counts[features],
            "median_effect": median,
            "min_effect": np.fmin.reduce(effects),
            "max_effect": np.fmax.reduce(effects),
            "share_same_sign": np.count_nonzero(sign * effects > 0, axis=0) / self.counts[features],
            "share_found": np.maximum(lower, higher),
            "share_opposite": np.minimum(lower, higher),
            "p_fwe": self.p_fwe[features],
            "depends_on": self._main_axes(effects),
            "sign": np.where(sign < 0, "negative", "positive"),
        }

    def in_each_pipeline(self) -> list[Block]:
        blocks: list[Block] = []
        for member, places in zip(self.members, self.places, strict=True):
            listed = places[member.listed]
            share = self.found[(member.columns["effect"] > 0).astype(np.int64), listed]
            share[np.isnan(member.columns["effect"])] = np.nan
            names = {"first": self.first[listed], "second": self.second[listed], "share_found": share}
            blocks.append((member.shared, member.columns | names))
        return blocks

    def _main_axes(self, effects: Floats) -> Texts:
        """The axis with the largest share of each feature's variance, where every pipeline has the feature."""
        levels, names = varying_axes([member.cell for member in self.members]), np.full(effects.shape[1], "", object)
        varies = np.flatnonzero(np.ptp(effects, axis=0) > 1e-9) if levels else np.empty(0, np.int64)
        for start in range(0, len(varies), FEATURES_AT_ONCE):
            features = varies[start : start + FEATURES_AT_ONCE]
            shares = axis_shares(levels, effects[:, features])
            names[features] = np.array(list(levels))[np.argmax([shares[axis] for axis in levels], axis=0)]
        return names


def _aligned(members: Sequence[Specification]) -> tuple[Texts, Texts, list[Ints]]:
    """All features' names, and where each member's features are among them. Pipelines may lose different parcels."""
    keys = [(*member.heading.names.first, *member.heading.names.second) for member in members]
    ends = {key: member.heading.names for key, member in zip(keys, members, strict=True)}
    indices = [pd.MultiIndex.from_arrays(names.ends()) for names in ends.values()]
    every = indices[0].append(indices[1:]).unique()
    places = {key: every.get_indexer(index) for key, index in zip(ends, indices, strict=True)}
    return every.get_level_values(0).to_numpy(), every.get_level_values(1).to_numpy(), [places[key] for key in keys]
