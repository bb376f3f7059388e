"""The columns of each table of scores, after those that name the cell. docs/scores.md says what they hold."""

_ACQUISITION = "visit session task run"
_INTERVAL = "model icc ci_low ci_high n_subjects"
_QCFC = "median_abs_r chance_median_abs_r share_significant distance_r n_subjects share_fdr distance_rho mean_r"
_HEADERS = {
    "icc": f"metric {_INTERVAL} n_repeated n_scans n_features task icc_adjusted adjusted_low adjusted_high adjusted_for"
    " level vb vw var_subject var_occasion var_residual"
    " icc_low_motion icc_low_motion_strict n_low_motion_strict icc_site_kept unequal_lengths icc_dof_adjusted reason"
    " repeats mean_fc_r icc_given_mean_fc",
    "icc_motion": f"motion {_INTERVAL} n_repeated n_scans task level reason repeats",
    "qcfc": f"metric {_QCFC} n_acquisitions n_features null_low null_high p_permutation n_null_features"
    " unequal_lengths median_abs_r_dof_adjusted share_significant_dof_adjusted distance_r_dof_adjusted reason"
    " task ci_low ci_high motion_share motion_share_dof_adjusted",
    "qcfc_acquisitions": f"metric {_ACQUISITION} {_QCFC} df counted reason",
    "qcfc_variants": f"metric motion adjusted_for {_QCFC} n_acquisitions reason",
    "qcfc_networks": "metric network_a network_b n_edges mean_abs_r median_abs_r mean_r rank",
    "fingerprint": "accuracy chance discriminability n_subjects within_minus_between n_pairs task unequal_lengths"
    " accuracy_dof_adjusted discriminability_dof_adjusted within_minus_between_dof_adjusted repeats"
    " accuracy_all_pairs",
    "fingerprint_pairs": "target_visit target_session target_task target_run database_visit database_session"
    " database_task database_run accuracy chance n_subjects counted",
    "nodes": "metric node name network structure hemisphere model icc qcfc_mean_r qcfc_abs_r",
    "node_groups": "metric score contrast group_a group_b n_a n_b mean_a mean_b rank_biserial p ci_low ci_high",
    "estimator_agreement": "pearson_r spearman_r group_pearson_r group_spearman_r n_scans",
    "icc_levels": "scope model axis level n mean_icc n_almost_perfect n_blocks matched_mean_icc mean_vb mean_vw rank",
    "icc_friedman": "scope model axis n_levels n_blocks chi2 df p kendall_w reason",
    "icc_pairs": "scope model axis level_a level_b n_blocks d_icc p p_bonferroni rank_biserial d_vb d_vw quadrant"
    " share_optimal ci_low ci_high",
    "icc_best": "scope model",  # then the axes that the study uses, and the scores
}
COLUMNS: dict[str, tuple[str, ...]] = {table: tuple(header.split()) for table, header in _HEADERS.items()}
