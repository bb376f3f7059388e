"""The columns of each table of the verdict. docs/verdict.md says what they hold."""

from fcverse.methods.ranking.criteria import CRITERIA

_SCORES = " ".join(CRITERIA)
_AFTER_THE_AXES = {
    "verdict": "criterion score rank rank_low rank_high tied_with_best chance beats_chance se win_share n_ranked"
    " n_subjects cell same_as flags reason ranked_within",
    "recommendation": f"cell main status tied_to_motion text advice doubt sample rules methods {_SCORES} n_cells n_tied"
    " n_subjects n_scans partial repeats icc_model n_retested gain regret gain_in rival motion_tie qcfc_p qcfc_low"
    " qcfc_high mean_fc_r",
    "pareto": f"cell {_SCORES} on_front mostly_motion standing reason",
    "held_out": "cell criterion win_share best_score choosing_score held_out_score optimism held_out_chance n_ranked"
    " n_halves",
    "noise_control": "cell criterion score chance real_score best_score rank n_ranked",
}
_WITHOUT_AXES = {
    "advice": "metric criterion axis level other_level difference ci_low ci_high p_fwe n_blocks",
    "choices": "metric parcellation axis kind level alternatives depends_on criterion gain ci_low ci_high text",
    "axis_shares": "metric criterion term kind share sd n_cells",
}
COLUMNS = {table: tuple(header.split()) for table, header in (_AFTER_THE_AXES | _WITHOUT_AXES).items()}
"""Those after the axes, in a table that has them."""


def header(table: str, axes: list[str]) -> list[str]:
    return [*axes * (table in _AFTER_THE_AXES), *COLUMNS[table]]
