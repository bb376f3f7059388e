"""The finding of the confound analysis, as one sentence."""

import pandas as pd

from fcverse.core.wording import counted

_MOST = 0.8
"""Weights account for the change of slope when they alone make this share of it."""


def summary_table(fitted: pd.DataFrame) -> pd.DataFrame:
    """One row, from the table of fits."""
    return fitted.loc[:0, ["predictor", "outcome", "n_subjects", "n_sites"]].assign(sentence=_sentence(fitted))


def _sentence(fitted: pd.DataFrame) -> str:
    ols, em, weighted = (fitted[fitted.fit == name].iloc[0] for name in ("ols", "em", "weighted"))
    sites = "" if pd.isna(ols.n_sites) else f" at {counted(int(ols.n_sites), 'site')}"
    text = f"In {counted(int(ols.n_subjects), 'subject')}{sites}, the slope of {ols.outcome} on {ols.predictor} is"
    text += f" {_slope(ols)} by least squares"
    if pd.isna(em.slope):
        return f"{text}, and the fit that allows for error in both gave no line."
    text += f" and {_slope(em)} when the error in both is allowed for"
    if pd.isna(em.slope_low):
        return f"{text}."
    text += ", which leaves " + ("no clear relation" if em.slope_low <= 0 <= em.slope_high else "a clear relation")
    if em.ols_difference_low <= 0 <= em.ols_difference_high:
        text += ", though the two slopes do not clearly differ"
    if em.slope != ols.slope and (weighted.slope - ols.slope) / (em.slope - ols.slope) >= _MOST:
        text += f"; the change comes from weighting subjects by the error of {ols.outcome}"
        text += f", not from the error of {ols.predictor}"
    return f"{text}."


def _slope(fit: pd.Series) -> str:
    interval = "" if pd.isna(fit.slope_low) else f" (95% interval {fit.slope_low:.2g} to {fit.slope_high:.2g})"
    return f"{fit.slope:.3g}{interval}"
