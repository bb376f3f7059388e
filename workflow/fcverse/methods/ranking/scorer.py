"""Scores cells by every criterion that one set of scans can give."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.methods.ranking.criteria import Score
from fcverse.methods.ranking.draws import Draws
from fcverse.methods.ranking.fingerprint import Fingerprint
from fcverse.methods.ranking.motion import MotionTie
from fcverse.methods.ranking.reliability import Icc
from fcverse.methods.scores.features import slices
from fcverse.methods.scores.repeats import repeated_task
from fcverse.stats.design import Covariates, Design
from fcverse.stats.resampling import sample_features

Key = TypeVar("Key", bound=Hashable)
BATCH = 2048
"""Features resampled at a time, which bounds the memory."""
NO_MOTION = "the study names no measure of motion"


@dataclass(frozen=True)
class Settings:
    icc_model: str
    task: str | None
    min_acquisition_share: float
    sample_edges: int
    seed: int


class Scorer:
    """Without `draws`, nothing is resampled. `lacking` says, by criterion, why these scans cannot give it."""

    def __init__(self, design: Design, settings: Settings, draws: Draws | None) -> None:
        self.design, self.settings = design, settings
        self.lacking: dict[str, str] = {}
        model, share, site = settings.icc_model, settings.min_acquisition_share, design.site_covariate()
        fixed = site | (design.model_covariates if model.startswith("lmm") else {})

        def task() -> str:
            return repeated_task(design, settings.task)

        def motion() -> Covariates:
            """With its square, since an artifact seldom grows in proportion."""
            if not design.motion:
                raise Infeasible(NO_MOTION)
            main = next(iter(design.motion.values()))
            return {"motion itself": main, "motion squared": main**2}

        self._features: dict[str, Icc | MotionTie] = self._feasible(
            icc=lambda: Icc(design, task(), model, fixed, draws),
            icc_adjusted=lambda: Icc(design, task(), model, fixed | motion(), draws),
            qcfc=lambda: motion() and MotionTie(design, share, draws),
        )
        self._matches: dict[str, Fingerprint] = self._feasible(
            fingerprint=lambda: Fingerprint(design, task(), share, {}, draws),
            fingerprint_adjusted=lambda: Fingerprint(design, task(), share, motion(), draws),
        )

    def _feasible(self, **builders: Callable[[], Any]) -> dict[str, Any]:
        built = {}
        for criterion, build in builders.items():
            try:
                built[criterion] = build()
            except Infeasible as reason:
                self.lacking[criterion] = str(reason)
        return built

    def fingerprints(self, similarity: Floats) -> dict[str, Score]:
        return {criterion: match.score(similarity) for criterion, match in self._matches.items()}

    def edges(self, blocks: Iterable[Floats], count: int) -> dict[str, Score]:
        """From blocks of scans x consecutive edges, `count` in all."""
        sampled = sample_features(count, self.settings.sample_edges, self.settings.seed)
        estimates, sample, done = defaultdict(list), [], 0
        for block in blocks if self._features else ():
            for columns in slices(block.shape[1], len(block)):
                for criterion, scorer in self._features.items():
                    estimates[criterion].append(scorer.estimate(np.ascontiguousarray(block[:, columns])))
            sample.append(block[:, sampled[(sampled >= done) & (sampled < done + block.shape[1])] - done])
            done += block.shape[1]
        return {
            criterion: scorer.scores(np.hstack(estimates[criterion])[:, None], _whole(np.hstack(sample))[:, None])[0]
            for criterion, scorer in self._features.items()
        }

    def metrics(self, values: Mapping[Key, Floats]) -> dict[Key, dict[str, Score]]:
        """Each is a value per scan, or scans x nodes. Those of one shape are scored together."""
        by_width, found = defaultdict[int, list[Key]](list), {key: dict[str, Score]() for key in values}
        for key, given in values.items():
            by_width[given.size // len(given)].append(key)
        for width, keys in by_width.items():
            for start in range(0, len(keys), step := max(BATCH // width, 1)):
                batch = keys[start : start + step]
                features = np.column_stack([values[key] for key in batch]).astype(np.float64)
                sample = _whole(features).reshape(-1, len(batch), width)
                for criterion, scorer in self._features.items():
                    scores = scorer.scores(scorer.estimate(features).reshape(-1, len(batch), width), sample)
                    for key, score in zip(batch, scores, strict=True):
                        found[key][criterion] = score
        return found


def _whole(features: Floats) -> Floats:
    """A feature that some scan lacks becomes constant, which leaves it out of every resample."""
    return np.where(np.isfinite(features).all(axis=0), features, 0.0)
