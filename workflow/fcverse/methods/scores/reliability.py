"""The rows of the ICC table: chooses the scans, fits each model, and adds intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from scipy.special import ndtr, stdtrit

from fcverse.core.arrays import Bools, Floats, Ints, Row
from fcverse.core.errors import Infeasible
from fcverse.methods.scores.features import PerFeature, by_pattern, known_mean, slices
from fcverse.methods.scores.icc import MIN_SUBJECTS, OneWay, Pairs, TwoWay, icc_of
from fcverse.methods.scores.repeats import repeated_task
from fcverse.stats.design import Covariates, Design, codes
from fcverse.stats.linear import covariate_basis
from fcverse.stats.resampling import bootstrap_weights, resampling_units, sample_features

FITS = {"agreement": "two_way", "consistency": "two_way", "lmm": "mixed", "lmm_jiang": "mixed"}
"""Models that share a fit. Any other is its own."""
WITHOUT_OCCASION = ("consistency", "lmm_jiang")
MIXED_SAMPLE = 100
"""The most edges or nodes whose mixed model is refitted in each resample."""
LEVELS = ("slight", "fair", "moderate", "substantial", "almost perfect")


class Model(Protocol):
    def components(self, values: Floats, weights: Floats) -> Floats: ...


@dataclass(frozen=True)
class Fit:
    model: Model
    rows: Ints
    subjects: Ints
    """The positions of this fit's subjects among all of the task's."""


def build_model(fit: str, design: Design, covariates: Covariates) -> Model:
    """The model of these scans, which miss no covariate. Raises Infeasible."""
    subject, basis = codes(design.subject), covariate_basis(covariates, np.arange(len(design)))
    if fit == "icc1":
        return OneWay(subject, basis)
    if fit == "two_way":
        return TwoWay(subject, design.acquisition_codes(), basis)
    visit = codes(subject, design.visit)
    if fit == "mixed":
        from fcverse.methods.scores.mixed import Mixed  # loads numba

        return Mixed(subject, visit, basis)
    if fit == "between_visits":
        return Pairs(subject, visit, basis, same=False, name="visit")
    if not ((design.visit != "") | (design.session != "")).any():
        raise Infeasible("the scan table has no session or visit column")
    return Pairs(subject, codes(visit, design.session), basis, same=fit == "same_session", name="session")


class Reliability:
    """Scores the features of one cell. Raises Infeasible if the design has no repeats."""

    def __init__(self, design: Design, options: Mapping[str, Any], seed: int) -> None:
        self.design, self.seed = design, seed
        self.task = repeated_task(design, options["task"])
        self.in_task = design.task == self.task
        repeats = design.take(self.in_task)
        self.subjects = np.unique(repeats.subject)
        self.weights = bootstrap_weights(repeats, options["bootstraps"], seed)
        self.too_few_families = resampling_units(repeats).max() + 1 < MIN_SUBJECTS
        self.models: list[str] = list(options["icc_models"])
        self.fits = {fit: [m for m in self.models if FITS.get(m, m) == fit] for fit in map(_fit_of, self.models)}
        self.variants = {"": design.site_covariate()}
        """What is removed before the ICC, by the suffix of its column."""
        if design.site is not None:
            self.variants["_site_kept"] = {}
        if repeats.length_covariate(options["dof_tolerance"]):
            self.variants["_dof_adjusted"] = design.site_covariate() | {"1/dof": 1 / design.dof}
        self._fit = lru_cache(maxsize=64)(self._build)

    def _build(self, fit: str, variant: str, known: bytes) -> Fit | str:
        """The fit to the scans that have a value, or why there is none."""
        covariates = self.variants[variant] | (self.design.model_covariates if fit == "mixed" else {})
        rows = np.flatnonzero(np.frombuffer(known, dtype=bool) & self.in_task & self.design.complete(covariates))
        if len(rows) < 2 * MIN_SUBJECTS:
            return f"only {len(rows)} scans have a value and every covariate"
        design = self.design.take(rows)
        try:
            model = build_model(fit, design, {name: column[rows] for name, column in covariates.items()})
        except Infeasible as reason:
            return str(reason)
        return Fit(model, rows, np.searchsorted(self.subjects, np.unique(design.subject)))

    def estimate(self, values: Floats) -> PerFeature:
        """Each model's ICC under each variant, and each fit's variance components and sample variance."""
        count, patterns = values.shape[1], list(by_pattern(values))
        result: PerFeature = {}
        for name, models in self.fits.items():
            for variant in self.variants:
                variances = np.full((4, count), np.nan)
                for known, columns in patterns:
                    if isinstance(fit := self._fit(name, variant, known.tobytes()), Fit):
                        part = values[:, columns][fit.rows]
                        variances[:3, columns] = fit.model.components(part, np.ones((1, len(fit.subjects))))[:, 0]
                        variances[3, columns] = part.var(axis=0, ddof=1)
                result |= {model + variant: icc_of(variances[:3], model not in WITHOUT_OCCASION) for model in models}
                if not variant:
                    result[f"{name}_variances"] = variances
        return result

    def resample(self, name: str, values: Floats, weights: Floats) -> dict[str, Floats]:
        """For each model of a fit, the mean ICC over features under each row of resamples x `self.subjects`."""
        sums = {model: np.zeros((2, len(weights))) for model in self.fits[name]}
        for known, features in by_pattern(values):
            if isinstance(fit := self._fit(name, "", known.tobytes()), str):
                continue
            part, own = values[:, features], weights[:, fit.subjects]
            for columns in slices(part.shape[1], len(weights)):
                components = fit.model.components(part[fit.rows, columns], own)
                for model, (total, count) in sums.items():
                    icc = icc_of(components, model not in WITHOUT_OCCASION)
                    total += np.sum(icc, axis=1, where=(finite := np.isfinite(icc)))
                    count += finite.sum(axis=1)
        with np.errstate(invalid="ignore"):
            return {model: total / count for model, (total, count) in sums.items()}

    def rows(self, estimates: PerFeature, sample: Floats, sampled: Ints) -> list[Row]:
        """A row per model. `sample` holds the values of the features at the positions `sampled`."""
        present = np.isfinite(sample).any(axis=1)
        rows: dict[str, Row] = {}
        for name, models in self.fits.items():
            fit = self._fit(name, "", present.tobytes())
            shared: Row = {"task": self.task or None, "unequal_lengths": "_dof_adjusted" in self.variants}
            if isinstance(fit, str):
                rows |= {model: {"model": model, **shared, "n_subjects": 0, "reason": fit} for model in models}
                continue
            size = np.unique(self.design.subject[fit.rows], return_counts=True)[1]
            shared |= {"n_subjects": len(size), "n_repeated": int((size > 1).sum()), "n_scans": len(fit.rows)}
            if self.too_few_families:
                shared["reason"] = f"there is no interval, since the subjects come from under {MIN_SUBJECTS} families"
            resampled = self._bootstrap(name, sample, np.isfinite(estimates[models[0]][sampled]))
            units = resampling_units(self.design.take(fit.rows)).max() + 1
            for model in models:
                row = {"model": model, **shared, **self._summary(model, estimates, fit)}
                rows[model] = row | _interval(resampled.get(model), row["icc"], len(estimates[model]) > 1, units)
        return [rows[model] for model in self.models]

    def _bootstrap(self, name: str, sample: Floats, scored: Bools) -> dict[str, Floats]:
        if self.too_few_families or not (scored.any() and len(self.weights)):
            return {}
        sample = sample if scored.all() else sample[:, scored]
        if name == "mixed":
            sample = sample[:, sample_features(sample.shape[1], MIXED_SAMPLE, self.seed)]
        return self.resample(name, sample, self.weights)

    def _summary(self, model: str, estimates: PerFeature, fit: Fit) -> Row:
        row: Row = {"icc" + variant: float(known_mean(estimates[model + variant])) for variant in self.variants}
        row["n_features"] = int(np.isfinite(estimates[model]).sum())
        if not row["n_features"]:
            return row | {"reason": "the value is constant, or follows from site or covariates, so it has no ICC"}
        subject, occasion, error, variance = estimates[f"{_fit_of(model)}_variances"]
        within = error if model in WITHOUT_OCCASION else error + occasion
        means = {"vb": subject / variance, "vw": within / variance, "var_subject": subject, "var_residual": error}
        if isinstance(fit.model, TwoWay) or getattr(fit.model, "has_visits", False):
            means["var_occasion"] = occasion
        row["level"] = LEVELS[int(np.searchsorted([0.2, 0.4, 0.6, 0.8], row["icc"], side="right"))]
        return row | {column: float(known_mean(values)) for column, values in means.items()}


def _fit_of(model: str) -> str:
    return FITS.get(model, model)


def _interval(resampled: Floats | None, estimate: float, is_mean: bool, units: int) -> Row:
    """Hesterberg's expanded percentiles: plain ones are as narrow as a z interval with the variance divided by n.

    A mean over features is so steady that the bootstrap's bias matters, so it is recentred.
    """
    if resampled is None or not (resampled := resampled[np.isfinite(resampled)]).size:
        return {}
    df = max(units - 1, 1)
    tail = ndtr(np.sqrt(1 + 1 / df) * stdtrit(df, 0.025))
    low, high = np.quantile(resampled, [tail, 1 - tail]) + (estimate - resampled.mean() if is_mean else 0)
    return {"ci_low": float(low), "ci_high": min(float(high), 1.0)}
