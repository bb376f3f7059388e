"""The columns of each table of the verdict. docs/verdict.md says what they hold."""

from fcverse.core.arrays import Tables
from fcverse.study.axes import AXES

_AXES = " ".join(AXES)
_SCORES = "icc icc_adjusted qcfc fingerprint fingerprint_adjusted"
_HEADERS = {
    "verdict": f"{_AXES} criterion score rank rank_low rank_high tied_with_best chance beats_chance se win_share"
    " n_ranked n_subjects cell same_as flags reason",
    "recommendation": f"{_AXES} cell main status tied_to_motion text doubt sample rules {_SCORES} n_cells"
    " n_tied n_subjects n_scans partial",
    "pareto": f"{_AXES} cell {_SCORES} on_front mostly_motion standing reason",
    "held_out": f"{_AXES} cell criterion win_share best_score choosing_score held_out_score optimism held_out_chance"
    " n_ranked n_halves",
    "noise_control": f"{_AXES} cell criterion score chance real_score best_score rank n_ranked",
    "axis_shares": "metric criterion term kind share sd n_cells",
    "hypothesis": f"{_AXES} cell flags position effect ci_low ci_high beta t p_permutation p_fwe n_subjects reason",
    "hypothesis_joint": "metric contrast effect_size adjusted_for p_joint p_joint_fwe median_effect share_positive"
    " share_significant n_fwe n_tests n_subjects n_permutations partial text",
}
HEADERS: dict[str, tuple[str, ...]] = {table: tuple(header.split()) for table, header in _HEADERS.items()}
COLUMNS = {table: header[len(AXES) :] if header[0] == AXES[0] else header for table, header in HEADERS.items()}
"""Those after the axes."""


def laid_out(tables: Tables) -> Tables:
    """Rows with their table's columns, in order, and None for those that they lack."""
    return {
        table: [{column: row.get(column) for column in HEADERS[table]} for row in rows]
        for table, rows in tables.items()
    }
