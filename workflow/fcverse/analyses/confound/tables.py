"""The fits side by side, how well each predicts, and how the slope varies with site and with the assumed errors."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from fcverse.analyses.confound.options import ConfoundOptions
from fcverse.analyses.confound.summary import summary_table
from fcverse.core.arrays import Floats
from fcverse.core.seeds import generator
from fcverse.methods.eiv import fits
from fcverse.methods.eiv.fits import FITS, Fold, LineFit
from fcverse.methods.eiv.sample import NoisySample
from fcverse.stats.splits import folds

TIERS = ("minimal", "low", "medium", "high")
_WHY_NO_LINE = {
    "weighted": "an error of the outcome is 0, which would be an infinite weight",
    "site_intercepts": "needs a site column, and a predictor that varies within a site",
}
Schemes = dict[str, list[Fold]]
"""Ways to hold subjects out, by the column that gets their R2."""


def confound_tables(
    sample: NoisySample, lines: pd.DataFrame, options: ConfoundOptions, seed: int
) -> dict[str, pd.DataFrame]:
    """`lines` has a row for each line of the user's table, with the reason if it is not in the sample."""
    everyone = np.arange(len(sample))
    at_random = folds(np.zeros_like(everyone), everyone, options.folds, generator("confound folds", seed))
    schemes = {
        "r2_leave_site_out": fits.training_sets(sample, sample.sites),
        "r2_random_folds": fits.training_sets(sample, at_random),
    }
    subjects = _subject_table(sample, lines[lines.reason == ""])
    fitted = _fit_table(sample, schemes, fits.resampled_lines(sample, options.resamples, seed))
    return {
        "confound_summary": summary_table(fitted),
        "confound_fits": fitted,
        "confound_sites": _site_table(sample, subjects, schemes["r2_leave_site_out"]),
        "confound_tiers": _tier_table(subjects),
        "confound_grid": _grid_table(sample, schemes, options.multipliers),
        "confound_subjects": subjects,
        "confound_excluded": lines[lines.reason != ""],
    }


def _subject_table(sample: NoisySample, lines: pd.DataFrame) -> pd.DataFrame:
    return (
        lines.drop(columns="reason")
        .reset_index(drop=True)
        .assign(
            site=sample.site_names[sample.sites] if sample.site_names.size else "",
            tier=np.take(TIERS, fits.site_tiers(sample))[sample.sites] if sample.site_names.size else "",
            predictor_value=sample.x.values,
            predictor_error=sample.x.errors,
            outcome_value=sample.y.values,
            outcome_error=sample.y.errors,
        )
    )


def _line(sample: NoisySample, schemes: Schemes, fit: LineFit) -> dict[str, float]:
    """One fit, its slope beside that of OLS, and how well it predicts."""
    attempt = fit(sample)
    line = fits.settled(attempt)
    ratio = FITS["ols"](sample).slope / line.slope if line.slope else np.nan
    return (
        {"slope": line.slope, "intercept": line.intercept, "ols_ratio": ratio}
        | {name: fits.r_squared(sample.y.values, fits.held_out(sample, sets, fit)) for name, sets in schemes.items()}
        | {"iterations": attempt.iterations, "converged": attempt.converged}
    )


def _fit_table(sample: NoisySample, schemes: Schemes, resampled: Floats) -> pd.DataFrame:
    table = pd.DataFrame({"predictor": sample.x.name, "outcome": sample.y.name, "fit": list(FITS)})
    table = table.join(pd.DataFrame([_line(sample, schemes, fit) for fit in FITS.values()]))
    slopes, intercepts = resampled.transpose(2, 0, 1) * np.where(table.slope.isna(), np.nan, 1)
    intervals = [("slope", "slope", slopes), ("intercept", "intercept", intercepts)]
    for after, name, values in [*intervals, ("ols_ratio", "ols_difference", slopes[:, :1] - slopes)]:
        for end, share in (("high", 0.975), ("low", 0.025)):
            table.insert(list(table.columns).index(after) + 1, f"{name}_{end}", pd.DataFrame(values).quantile(share))
    why = table.fit.map(_WHY_NO_LINE).where(table.slope.isna()).fillna("")
    return table.assign(
        n_subjects=len(sample),
        n_sites=len(sample.site_names) or None,
        n_resamples=np.isfinite(slopes).sum(axis=0),
        reason=why.where(table.converged, "the fit did not converge"),
    )


def _slopes(subjects: pd.DataFrame, by: str) -> pd.DataFrame:
    """The least-squares slope within each site or tier."""
    groups = subjects.groupby(by)
    table = groups.agg(n_subjects=("outcome_value", "size"), mean_outcome=("outcome_value", "mean"))
    table[["slope", "slope_error"]] = [
        fits.slope_with_error(own.predictor_value.to_numpy(), own.outcome_value.to_numpy()) for _, own in groups
    ]
    return table


def _site_table(sample: NoisySample, subjects: pd.DataFrame, sets: list[Fold]) -> pd.DataFrame:
    if not sample.site_names.size:
        return pd.DataFrame()
    groups, table = subjects.groupby("site"), _slopes(subjects, "site")
    table.insert(0, "tier", groups.tier.first())
    table["mean_outcome_error"] = groups.outcome_error.mean()
    for name in ("ols", "em"):
        predicted = fits.held_out(sample, sets, FITS[name])
        scores = {site: fits.r_squared(sample.y.values[rows], predicted[rows]) for site, rows in groups.indices.items()}
        table[f"r2_left_out_{name}"] = pd.Series(scores)
    return table.reset_index()


def _tier_table(subjects: pd.DataFrame) -> pd.DataFrame:
    if subjects.site.nunique() < 2:
        return pd.DataFrame()
    table = _slopes(subjects, "tier")
    table.insert(0, "n_sites", subjects.groupby("tier").site.nunique())
    return table.loc[[tier for tier in TIERS if tier in table.index]].reset_index()


def _grid_table(sample: NoisySample, schemes: Schemes, multipliers: Sequence[float]) -> pd.DataFrame:
    """The fit depends on the two multipliers only through their ratio, so each ratio is fitted once."""
    pairs = product(sorted(set(multipliers)), repeat=2)
    grid = pd.DataFrame(pairs, columns=["predictor_multiplier", "outcome_multiplier"])
    ratios = grid.predictor_multiplier / grid.outcome_multiplier
    distinct = grid[~ratios.duplicated()].to_numpy()
    lines = pd.DataFrame([_line(sample, schemes, fits.em(*scales)) for scales in distinct], ratios.unique())
    lines["ols_ratio"] = 100 * (lines.ols_ratio.abs() - 1)
    return grid.join(lines.loc[ratios].reset_index(drop=True)).rename(columns={"ols_ratio": "ols_excess_percent"})
