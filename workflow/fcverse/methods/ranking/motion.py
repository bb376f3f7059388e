"""The QC-FC of many metrics at once, in the whole sample and in every half-sample."""

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.errors import Infeasible
from fcverse.methods.ranking.criteria import Score
from fcverse.methods.ranking.draws import MIN_UNITS, Draws
from fcverse.methods.ranking.reliability import CONSTANT, why_unranked
from fcverse.methods.scores.features import known_mean
from fcverse.methods.scores.partial import MIN_DF, Partial, null_abs_r
from fcverse.methods.scores.qcfc import Variant
from fcverse.stats.design import Design


class HalfPartials:
    """The partial r with motion in every half-sample of one acquisition, with the covariates refitted in each.

    A half's covariates and residual motion are orthonormal vectors that are 0 outside it. Their products with a
    feature give the numerator of r and what the covariates explain, so all halves take one matrix product.
    """

    def __init__(self, partial: Partial, halves: Floats) -> None:
        self.partial, self.halves = partial, halves.astype(np.float32)
        basis, singular, _ = np.linalg.svd(halves[:, :, None] * partial.basis, full_matrices=False)
        basis = (basis * (singular > 1e-8)[:, None]).transpose(0, 2, 1)
        motion = (halves * partial.motion)[:, None]
        motion -= motion @ basis.transpose(0, 2, 1) @ basis
        norm = np.linalg.norm(motion, axis=2, keepdims=True)
        df = halves.sum(axis=1).astype(np.int64) - (singular > 1e-8).sum(axis=1) - 1
        usable = (df >= MIN_DF) & (norm[:, 0, 0] > 1e-8)
        motion /= np.where(usable[:, None, None], norm, np.nan)
        self.vectors = np.concatenate([motion, basis], axis=1).astype(np.float32)
        self.chance = float(null_abs_r(0.5, df[usable]).mean()) if usable.any() else np.nan

    def abs_r(self, values: Floats) -> Floats:
        """Halves x features. Single precision halves the time; its error is far below that of resampling."""
        features = self.partial.directions(values).astype(np.float32)
        r = np.empty((len(self.halves), features.shape[1]), dtype=np.float32)
        rest = self.halves @ features**2
        step = max(2**18 // (features.shape[1] * self.vectors.shape[1]), 16)
        for start in range(0, len(r), step):
            part = slice(start, start + step)
            vectors = self.vectors[part]
            products = (vectors.reshape(-1, len(features)) @ features).reshape(*vectors.shape[:2], -1)
            rest[part] -= np.einsum("hcf,hcf->hf", products[:, 1:], products[:, 1:])
            np.abs(products[:, 0], out=r[part])
        rest[rest < 1e-5] = np.nan
        return np.divide(r, np.sqrt(rest, out=rest), out=r)


class MotionTie:
    """Raises Infeasible if these scans can give no QC-FC."""

    def __init__(self, design: Design, min_share: float, draws: Draws | None) -> None:
        covariates = design.covariates | design.site_covariate()
        self.variant = Variant(design, next(iter(design.motion)), covariates, min_share)
        fits = [self.variant.fit(number, np.ones(len(design), dtype=bool)) for number in range(len(self.variant.rows))]
        self.counted: dict[int, tuple[Ints, Partial]] = {
            number: (rows, partial)
            for number, (rows, partial) in enumerate(fits)
            if isinstance(partial, Partial) and len(rows) >= self.variant.least
        }
        if not self.counted:
            raise Infeasible(f"in the largest acquisition, {max(fits, key=lambda fit: len(fit[0]))[1]}")
        subjects = np.unique(np.concatenate([design.subject[rows] for rows, _ in self.counted.values()]))
        self.n_subjects, self.units = len(subjects), draws.count_units(subjects) if draws else 0
        self.halves: list[tuple[Ints, HalfPartials]] = []
        for rows, partial in self.counted.values() if draws and self.units >= MIN_UNITS else ():
            assert draws
            halves = HalfPartials(partial, draws.halves[:, draws.positions(design.subject[rows])])
            self.halves += [(rows, halves)] * bool(np.isfinite(halves.chance))

    def estimate(self, values: Floats) -> Floats:
        """|r| and then its median under chance, each as acquisitions x features."""
        places = [self.variant.places[acquisition] for acquisition in self.counted]
        r, df = (found[places] for found in self.variant.correlate(values))
        chance = np.full(r.shape, np.nan)
        chance[np.isfinite(r)] = null_abs_r(0.5, df[np.isfinite(r)].astype(np.int64))
        return np.vstack([np.abs(r), chance])

    def scores(self, estimates: Floats, sample: Floats) -> list[Score]:
        """Both are reshaped to end in metrics x features, as for `Icc.scores`."""
        size, null = np.split(estimates, 2)
        values, chances = (known_mean(each, axis=0).tolist() for each in (known_median(size), known_mean(null)))
        if not self.halves:
            return [
                Score(value, chance, self.n_subjects, self.units, reason=CONSTANT * (value != value))
                for value, chance in zip(values, chances, strict=True)
            ]
        medians = [
            known_median(halves.abs_r(sample[rows].reshape(len(rows), -1)).reshape(-1, *sample.shape[1:]))
            for rows, halves in self.halves
        ]
        means = np.ascontiguousarray(known_mean(np.array(medians), axis=0).T, dtype=np.float32)
        half_chance = float(np.mean([halves.chance for _, halves in self.halves]))
        return [
            Score(value, chance, self.n_subjects, self.units, drawn, drawn, half_chance, why_unranked(value, drawn))
            for value, chance, drawn in zip(values, chances, means, strict=True)
        ]


def known_median(values: Floats) -> Floats:
    """Over the last axis, and NaN where no value is known. NaN sorts last."""
    if values.shape[-1] == 1:
        return values[..., 0]
    ordered, count = np.sort(values), np.count_nonzero(values == values, axis=-1, keepdims=True)
    return (np.take_along_axis(ordered, (count - 1) // 2, -1) + np.take_along_axis(ordered, count // 2, -1))[..., 0] / 2
