"""The fits side by side, how well each predicts, and how the slope varies with site and with the assumed errors."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from fcverse.analyses.confound.sample import Sample
from fcverse.core.arrays import Bools, Floats, Ints, Row, Tables
from fcverse.core.seeds import generator
from fcverse.methods.eiv import Line, fit_eiv, fit_orthogonal, fit_within_sites, least_squares

Fit = Callable[[Sample], Line]
Fold = tuple[Sample, Bools]
"""A training set, and who is held out."""
TIERS = ("minimal", "low", "medium", "high")
_NO_LINE = Line(np.nan, np.nan)


def _em(x_scale: float = 1, y_scale: float = 1) -> Fit:
    def fit(s: Sample) -> Line:
        if len(s) < 3 or np.ptp(s.x.values) == 0:
            return _NO_LINE
        return fit_eiv(s.x.values, s.y.values, x_scale * s.x.errors, y_scale * s.y.errors)

    return fit


FITS: dict[str, Fit] = {
    "ols": lambda s: least_squares(s.x.values, s.y.values),
    "em": _em(),
    "orthogonal": lambda s: fit_orthogonal(s.x.values, s.y.values, s.x.errors, s.y.errors),
    "weighted": lambda s: least_squares(s.x.values, s.y.values, s.y.errors**-2) if s.y.errors.all() else _NO_LINE,
    "site_intercepts": lambda s: fit_within_sites(s.x.values, s.y.values, s.sites) if s.site_names.size else _NO_LINE,
}
_WHY_NO_LINE = {
    "weighted": "an error of the outcome is 0, which would be an infinite weight",
    "site_intercepts": "needs a site column, and a predictor that varies within a site",
}


def analyse(sample: Sample, resamples: int, folds: int, multipliers: Sequence[float], seed: int = 0) -> Tables:
    """The tables `confound_fits`, `confound_sites`, `confound_tiers` and `confound_grid`."""
    schemes = {
        "r2_leave_site_out": _folds(sample, sample.sites),
        "r2_random_folds": _folds(sample, generator("confound folds", seed).permutation(len(sample)) % folds),
    }
    return {
        "confound_fits": _fit_rows(sample, schemes, _bootstrap(sample, resamples, seed)),
        "confound_sites": _site_rows(sample, schemes["r2_leave_site_out"]),
        "confound_tiers": _tier_rows(sample),
        "confound_grid": _grid_rows(sample, schemes, multipliers),
    }


def site_tiers(sample: Sample) -> Ints:
    """Each site's quartile, among sites, of the mean outcome. A site on a boundary goes to the higher tier."""
    means = np.bincount(sample.sites, sample.y.values) / np.bincount(sample.sites)
    return np.searchsorted(np.quantile(means, [0.25, 0.5, 0.75]), means, side="right")


def _folds(sample: Sample, labels: Ints) -> list[Fold]:
    held = [labels == label for label in np.unique(labels)]
    return [(sample.take(np.flatnonzero(~test)), test) for test in held] if len(held) > 1 else []


def _settled(line: Line) -> Line:
    return line if line.converged else _NO_LINE


def _held_out(sample: Sample, folds: list[Fold], fit: Fit) -> Floats:
    predicted = np.full(len(sample), np.nan)
    for training, test in folds:
        line = _settled(fit(training))
        if np.isnan(line.intercept):
            break
        predicted[test] = line.intercept + line.slope * sample.x.values[test]
    return predicted


def _r2(observed: Floats, predicted: Floats) -> float:
    return float(1 - np.mean((observed - predicted) ** 2) / observed.var()) if np.ptp(observed) else np.nan


def _scores(sample: Sample, schemes: dict[str, list[Fold]], fit: Fit) -> Row:
    return {name: _r2(sample.y.values, _held_out(sample, folds, fit)) for name, folds in schemes.items()}


def _bootstrap(sample: Sample, resamples: int, seed: int) -> Floats:
    """resamples x fits x (slope, intercept), from resampling subjects within each site."""
    rng = generator("confound bootstrap", seed)
    by_site = np.argsort(sample.sites, kind="stable")
    sizes = np.bincount(sample.sites)
    starts = (sizes.cumsum() - sizes)[sample.sites]
    found = np.empty((resamples, len(FITS), 2))
    for row in found:
        again = sample.take(by_site[starts + rng.integers(sizes[sample.sites])])
        row[:] = [(line.slope, line.intercept) for line in (_settled(fit(again)) for fit in FITS.values())]
    return found


def _interval(name: str, values: Floats) -> Row:
    values = values[~np.isnan(values)]
    low, high = np.percentile(values, [2.5, 97.5]).tolist() if values.size else (None, None)
    return {f"{name}_low": low, f"{name}_high": high}


def _ratio(ols: Line, line: Line) -> float:
    return ols.slope / line.slope if line.slope else np.nan


def _fit_rows(sample: Sample, schemes: dict[str, list[Fold]], resampled: Floats) -> list[Row]:
    ols, rows = FITS["ols"](sample), []
    for index, (name, fit) in enumerate(FITS.items()):
        attempt = fit(sample)
        line = _settled(attempt)
        slopes, intercepts = resampled[:, index].T * (np.nan if np.isnan(line.slope) else 1)
        reason = _WHY_NO_LINE.get(name) if np.isnan(line.slope) else None
        rows.append(
            {"predictor": sample.x.name, "outcome": sample.y.name, "fit": name}
            | {"slope": line.slope, **_interval("slope", slopes)}
            | {"intercept": line.intercept, **_interval("intercept", intercepts)}
            | {"ols_ratio": _ratio(ols, line), **_interval("ols_difference", resampled[:, 0, 0] - slopes)}
            | _scores(sample, schemes, fit)
            | {"iterations": attempt.iterations, "converged": attempt.converged}
            | {"n_subjects": len(sample), "n_sites": len(sample.site_names) or None}
            | {"n_resamples": int(np.isfinite(slopes).sum())}
            | {"reason": reason if attempt.converged else "the fit did not converge"}
        )
    return rows


def _group_row(sample: Sample, members: Bools) -> Row:
    x, y = sample.x.values[members], sample.y.values[members]
    line = least_squares(x, y)
    misfit = y - line.intercept - line.slope * x
    error = np.sqrt(misfit.var() / x.var() / (len(x) - 2)) if len(x) > 2 and np.ptp(x) else np.nan
    return {"n_subjects": len(x), "mean_outcome": float(y.mean()), "slope": line.slope, "slope_error": float(error)}


def _site_rows(sample: Sample, folds: list[Fold]) -> list[Row]:
    predicted = {name: _held_out(sample, folds, FITS[name]) for name in ("ols", "em")}
    tiers, rows = site_tiers(sample), []
    for site, name in enumerate(sample.site_names.tolist()):
        here = sample.sites == site
        rows.append(
            {"site": name, "tier": TIERS[tiers[site]], **_group_row(sample, here)}
            | {"mean_outcome_error": float(sample.y.errors[here].mean())}
            | {f"r2_left_out_{fit}": _r2(sample.y.values[here], values[here]) for fit, values in predicted.items()}
        )
    return rows


def _tier_rows(sample: Sample) -> list[Row]:
    if len(sample.site_names) < 2:
        return []
    tiers = site_tiers(sample)
    return [
        {"tier": TIERS[tier], "n_sites": int((tiers == tier).sum()), **_group_row(sample, tiers[sample.sites] == tier)}
        for tier in np.unique(tiers)
    ]


def _grid_rows(sample: Sample, schemes: dict[str, list[Fold]], multipliers: Sequence[float]) -> list[Row]:
    """The fit depends on the two multipliers only through their ratio, so each ratio is fitted once."""
    ols, by_ratio, rows = FITS["ols"](sample), {}, []
    for x_scale, y_scale in product(sorted(set(multipliers)), repeat=2):
        if (ratio := x_scale / y_scale) not in by_ratio:
            fit = _em(x_scale, y_scale)
            attempt = fit(sample)
            line = _settled(attempt)
            by_ratio[ratio] = (
                {"slope": line.slope, "intercept": line.intercept}
                | {"ols_excess_percent": 100 * (abs(_ratio(ols, line)) - 1), **_scores(sample, schemes, fit)}
                | {"iterations": attempt.iterations, "converged": attempt.converged}
            )
        rows.append({"predictor_multiplier": x_scale, "outcome_multiplier": y_scale, **by_ratio[ratio]})
    return rows
