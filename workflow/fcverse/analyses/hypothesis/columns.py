"""The columns of each table, and how rows are put together. docs/hypothesis.md says what they hold."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

_CELL = "hypothesis contrast AXES cell"
_CURVE = "hypothesis contrast metric first second measure"
_FWE = "p_fwe_cell p_fwe p_fwe_study"
_HEADERS = {
    "hypothesis_joint": "hypothesis metric kind contrast effect_size design adjusted_for p_joint p_joint_fwe"
    " median_effect share_positive share_significant n_fwe n_tests n_cells n_subjects n_permutations depends_on"
    " sign_flip partial text",
    "hypothesis": f"{_CELL} flags position effect ci_low ci_high beta t p_permutation {_FWE} n_subjects reason"
    " p_pipeline",
    "hypothesis_features": f"{_CELL} kind first second effect ci_low ci_high beta t p p_fdr {_FWE} share_found",
    "hypothesis_consensus": "hypothesis contrast parcellation metric kind first second n_cells median_effect min_effect"
    " max_effect share_same_sign share_found share_opposite p_fwe depends_on sign",
    "hypothesis_cells": f"{_CELL} kind n_features n_untested rms_effect p_joint n_fdr n_fwe_cell n_fwe"
    " n_subjects reason p_pipeline",
    "hypothesis_mean_fc": f"{_CELL} effect ci_low ci_high beta t p_permutation n_subjects reason",
    "hypothesis_components": f"{_CELL} component sign n_edges n_nodes hubs {_FWE}",
    "hypothesis_component_edges": f"{_CELL} component first second effect t",
    "hypothesis_shares": f"{_CURVE} term kind share sd n_cells",
    "hypothesis_choices": f"{_CURVE} axis level other_level effect other_effect difference ci_low ci_high p p_fwe"
    " sign_flip n_pairs",
}
TABLES = tuple(_HEADERS)

Block = tuple[Mapping[str, object], Mapping[str, np.ndarray]]
"""Some rows of a table: the values that they share, and arrays with a value for each. With no array, it is one row."""


def header(table: str, axes: Sequence[str]) -> list[str]:
    return _HEADERS[table].replace("AXES", " ".join(axes)).split()


def stacked(blocks: Sequence[Block], table: str, axes: Sequence[str]) -> pd.DataFrame:
    """One table. A DataFrame for each of many thousand blocks would take far longer than the tests did."""
    sizes = np.array([max(map(len, arrays.values()), default=1) for _, arrays in blocks], np.int64)
    rows = pd.DataFrame([shared for shared, _ in blocks]).take(np.repeat(np.arange(len(blocks)), sizes))
    for name in blocks[0][1] if blocks else ():
        rows[name] = np.concatenate([arrays[name] for _, arrays in blocks])
    return rows.reset_index(drop=True).reindex(columns=header(table, axes))
