"""QC-FC: how features follow motion across subjects, one acquisition at a time."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints, Row, Tables
from fcverse.core.errors import Infeasible
from fcverse.methods.scores.features import PerFeature, by_pattern, known_mean
from fcverse.methods.scores.partial import MIN_DF, Partial, null_abs_r, significant_shares
from fcverse.stats.correlation import pearson, ranks
from fcverse.stats.design import Covariates, Design, codes
from fcverse.stats.linear import covariate_basis
from fcverse.stats.resampling import restricted, subject_permutations

TABLES = ("qcfc", "qcfc_acquisitions", "qcfc_variants")
AVERAGED = ("median_abs_r", "chance_median_abs_r", "share_significant", "share_fdr", "mean_r")
AVERAGED_DISTANCE = ("distance_r", "distance_rho")
CONSTANT = "the value is constant, or follows from the covariates, so it has no correlation with motion"


class Variant:
    """One measure of motion with one set of covariates."""

    def __init__(self, design: Design, motion: str, covariates: Covariates, min_share: float) -> None:
        self.design, self.motion, self.covariates = design, motion, covariates
        usable = design.complete(covariates) & np.isfinite(design.motion[motion])
        every = design.acquisitions()
        self.labels = [design.labels(rows[0]) for rows in every]
        self.rows = [rows[usable[rows]] for rows in every]
        large = [number for number, rows in enumerate(self.rows) if len(rows) >= MIN_DF + 2]
        self.places = {acquisition: place for place, acquisition in enumerate(large)}
        """The row of results of each acquisition that is large enough; sessions named by date make many too small."""
        self.least = min_share * max(map(len, self.rows), default=0)
        self._partial = lru_cache(maxsize=4 * len(every) + 4)(self._build)

    def _build(self, packed: bytes) -> Partial | str:
        rows = np.frombuffer(packed, dtype=np.int64)
        if not len(rows):
            return "no scan has a value, motion and every covariate"
        try:
            return Partial(self.design.motion[self.motion][rows], covariate_basis(self.covariates, rows))
        except Infeasible as reason:
            return str(reason)

    def fit(self, acquisition: int, known: Bools) -> tuple[Ints, Partial | str]:
        """The acquisition's scans that have a value, and their model or why there is none."""
        rows = self.rows[acquisition][known[self.rows[acquisition]]]
        return rows, self._partial(rows.tobytes())

    def correlate(self, values: Floats) -> tuple[Floats, np.ndarray]:
        """r and its degrees of freedom, as places x features."""
        shape = len(self.places), values.shape[1]
        r, df = np.full(shape, np.nan), np.zeros(shape, dtype=np.int32)
        for known, columns in by_pattern(values):
            part = values[:, columns]
            for acquisition, place in self.places.items():
                rows, partial = self.fit(acquisition, known)
                if isinstance(partial, Partial):
                    r[place, columns], df[place, columns] = partial.r(part[rows]), partial.df
        return r, df

    def summarise(self, r: Floats, df: Ints, present: Bools, distance: "Distance | None") -> tuple[Row, list[Row]]:
        """The mean over the acquisitions that count, and a row for each acquisition."""
        each, subjects = [], set()
        for acquisition, labels in enumerate(self.labels):
            rows, partial = self.fit(acquisition, present)
            row: Row = {**labels, "n_subjects": len(rows), "counted": False}
            if isinstance(partial, str) or not np.isfinite(r[place := self.places[acquisition]]).any():
                row["reason"] = partial if isinstance(partial, str) else CONSTANT
            else:
                row |= _statistics(r[place], df[place], distance) | {"df": partial.df}
                if len(rows) < self.least:
                    row["reason"] = "far fewer subjects than the largest acquisition; see scores.min_acquisition_share"
                else:
                    row["counted"] = True
                    subjects.update(self.design.subject[rows].tolist())
            each.append(row)
        counted = [row for row in each if row["counted"]]
        mean: Row = {"n_subjects": len(subjects), "n_acquisitions": len(counted)}
        if not counted:
            return mean | {"reason": max(each, key=lambda row: row["n_subjects"])["reason"]}, each
        columns = AVERAGED + (AVERAGED_DISTANCE if distance else ())
        return mean | {name: float(known_mean(np.array([row[name] for row in counted]))) for name in columns}, each


class Distance:
    """The distance between the centroids of each edge."""

    def __init__(self, xyz: Floats) -> None:
        self.length = np.concatenate([np.linalg.norm(xyz[node + 1 :] - xyz[node], axis=1) for node in range(len(xyz))])
        self.rank = ranks(self.length)

    def dependence(self, r: Floats) -> Row:
        known = np.isfinite(r) & np.isfinite(self.length)
        r, length = r[known], self.length[known]
        rank = self.rank if known.all() else ranks(length)
        return {"distance_r": pearson(np.abs(r), length), "distance_rho": pearson(ranks(r), rank)}


def _statistics(r: Floats, df: Ints, distance: Distance | None) -> Row:
    row = distance.dependence(r) if distance else {}
    known = np.isfinite(r)
    r, df = r[known], df[known]
    row["share_significant"], row["share_fdr"] = significant_shares(r, df)
    row["chance_median_abs_r"] = float(null_abs_r(0.5, df).mean())
    return row | {"median_abs_r": float(np.median(np.abs(r))), "mean_r": float(r.mean())}


class Qcfc:
    """Scores the features of one cell. Raises Infeasible if no acquisition can give a correlation."""

    def __init__(self, design: Design, options: Mapping[str, Any], seed: int) -> None:
        if not design.motion:
            raise Infeasible("the study names no measure of motion")
        if not len(design):
            raise Infeasible("no scan is left")
        self.design, self.seed, self.count = design, seed, options["permutations"]
        main, *further = design.motion
        site, share = design.site_covariate(), options["min_acquisition_share"]
        covariates = design.covariates | site
        self.main = Variant(design, main, covariates, share)
        fits = [self.main.fit(number, np.ones(len(design), dtype=bool)) for number in range(len(self.main.rows))]
        if all(isinstance(partial, str) for _, partial in fits):
            raise Infeasible(f"in the largest acquisition, {max(fits, key=lambda fit: len(fit[0]))[1]}")
        self.variants = {"main": self.main}
        if design.covariates:
            self.variants["plain"] = Variant(design, main, site, share)
        lengths = (design.take(rows).length_covariate(options["dof_tolerance"]) for rows in self.main.rows)
        if any(lengths):
            self.variants["dof"] = Variant(design, main, covariates | {"1/dof": 1 / design.dof}, share)
        self.variants |= {f"motion {name}": Variant(design, name, covariates, share) for name in further}
        self.subject = codes(design.subject)

    @cached_property
    def permutations(self) -> Ints:
        """The first leaves everyone in place."""
        drawn = subject_permutations(self.design, self.count, self.seed)
        return np.vstack([np.arange(drawn.shape[1]), drawn])

    def estimate(self, values: Floats) -> PerFeature:
        result: PerFeature = {}
        for name, variant in self.variants.items():
            result[f"r {name}"], result[f"df {name}"] = variant.correlate(values)
        return result

    def tables(self, estimates: PerFeature, sample: Floats, distance: Distance | None = None) -> tuple[Tables, Floats]:
        """The rows of TABLES, and r of the acquisitions that count. `sample` holds the features to permute."""
        present = np.asarray(np.isfinite(sample).any(axis=1))
        means, each = {}, {}
        for name, variant in self.variants.items():
            mean, each[name] = variant.summarise(estimates[f"r {name}"], estimates[f"df {name}"], present, distance)
            means[name] = mean | {"motion": variant.motion, "adjusted_for": ", ".join(variant.covariates) or "none"}
        counted = np.flatnonzero([row["counted"] for row in each["main"]])
        r = estimates["r main"][[self.main.places[acquisition] for acquisition in counted.tolist()]]
        row = means["main"] | {"n_features": int(np.isfinite(r).any(axis=0).sum()), "unequal_lengths": "dof" in means}
        for column in ("median_abs_r", "share_significant", "distance_r"):
            row[f"{column}_dof_adjusted"] = means.get("dof", {}).get(column)
        if self.count and counted.size:
            row |= self._null(sample, counted)
        return {"qcfc": [row], "qcfc_acquisitions": each["main"], "qcfc_variants": list(means.values())}, r

    def _null(self, sample: Floats, counted: Ints) -> Row:
        known, columns = next(by_pattern(sample))
        sample, medians = sample[:, columns], []
        for acquisition in counted:
            rows, partial = self.main.fit(acquisition, known)
            if isinstance(partial, Partial):
                donors = restricted(self.permutations, self.subject[rows])
                medians.append(partial.permuted_median_abs_r(sample[rows], donors))
        statistic = known_mean(np.reshape(medians, (-1, self.count + 1)), axis=0)
        observed, null = statistic[0], statistic[1:][np.isfinite(statistic[1:])]
        if not null.size or np.isnan(observed):
            return {}
        low, high = np.quantile(null, [0.025, 0.975]).tolist()
        p = (1 + np.count_nonzero(null >= observed - 1e-6)) / (1 + len(null))
        return {"null_low": low, "null_high": high, "p_permutation": float(p), "n_null_features": sample.shape[1]}
