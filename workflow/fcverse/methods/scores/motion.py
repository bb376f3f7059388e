"""The reliability of motion itself, and the correlation of any per-scan value with motion."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fcverse.core.arrays import Floats, Row, Tables
from fcverse.core.errors import Infeasible
from fcverse.methods.scores.columns import laid_out
from fcverse.methods.scores.partial import p_value
from fcverse.methods.scores.qcfc import CONSTANT, Variant
from fcverse.methods.scores.reliability import Reliability
from fcverse.stats.design import Covariates, Design


def score_motion(design: Design, options: Mapping[str, Any], seed: int) -> Tables:
    """The table `icc_motion`: a row per measure of motion and model. Without repeats, each says so in `reason`."""
    try:
        reliability = Reliability(design, options, seed)
    except Infeasible as reason:
        failed = [{"model": model, "n_subjects": 0, "reason": str(reason)} for model in options["icc_models"]]
        return laid_out({"icc_motion": [row | {"motion": name} for name in design.motion for row in failed]})
    rows = []
    for name, motion in design.motion.items():
        values = motion[:, None]
        rows += [row | {"motion": name} for row in reliability.rows(reliability.estimate(values), values, np.arange(1))]
    return laid_out({"icc_motion": rows})


def motion_correlation(values: Floats, design: Design, further: Covariates | None = None) -> list[Row]:
    """The partial r of a value per scan with the main motion, given covariates, site and `further`.

    A row per acquisition: visit, session, task, run, r, p, df, n_subjects, reason. None without a measure of motion.
    """
    if not design.motion:
        return []
    covariates = design.covariates | design.site_covariate() | (further or {})
    variant = Variant(design, next(iter(design.motion)), covariates, min_share=0)
    result = []
    for acquisition, labels in enumerate(variant.labels):
        rows, partial = variant.fit(acquisition, np.isfinite(values))
        row: Row = {**labels, "r": None, "p": None, "df": None, "n_subjects": len(rows), "reason": None}
        if isinstance(partial, str):
            row["reason"] = partial
        elif np.isnan(r := partial.r(values[rows, None]))[0]:
            row["reason"] = CONSTANT
        else:
            row |= {"r": float(r[0]), "p": float(p_value(r, partial.df)[0]), "df": partial.df}
        result.append(row)
    return result
