"""Sums up held-out predictions, and those of the shuffled outcomes, as rows of a table."""

from collections.abc import Iterable

import numpy as np

from fcverse.core.arrays import Floats, Row
from fcverse.methods.prediction.model import MODELS, Predictions
from fcverse.methods.prediction.target import Target

_NUMBERS = ("r", "p_permutation", "chance_r_95", "n_subjects", "n_sessions", "n_edges", "empty_share")


class Accuracy:
    """Collects the blocks of versions of each session, in order."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._r: list[list[Floats]] = [[] for _ in target.sessions]
        self._real: dict[int, Predictions] = {}

    def add(self, session: int, block: Predictions) -> None:
        self._r[session].append(block.accuracy())
        if session not in self._real:
            real = block.observed[:1], block.predicted[:, :1], block.sizes[:, :1]
            self._real[session] = Predictions(*(values.copy() for values in real))  # type: ignore[arg-type]

    def mean_r(self) -> Floats:
        """models x versions: the mean over the sessions that have an r."""
        r = np.array([np.hstack(blocks) for blocks in self._r])
        with np.errstate(invalid="ignore"):
            return np.nansum(r, axis=0) / np.isfinite(r).sum(axis=0)

    def rows(self) -> list[Row]:
        """A row per model, over all sessions."""
        return self._rows(self.mean_r(), range(len(self._r)))

    def session_rows(self) -> list[Row]:
        return [
            row | session.labels
            for index, session in enumerate(self.target.sessions)
            for row in self._rows(np.hstack(self._r[index]), [index])
        ]

    def held_out(self) -> Floats:
        """sessions x (observed, then each model's prediction) x all subjects, with NaN where there is none."""
        values = np.full((len(self._r), 1 + len(MODELS), len(self.target.subjects)), np.nan)
        for index, session in enumerate(self.target.sessions):
            real = self._real[index]
            values[index][:, session.subjects] = np.vstack([real.observed, real.predicted[:, 0]])
        return values

    def _rows(self, r: Floats, sessions: Iterable[int]) -> list[Row]:
        subjects, used, counts = [], [], np.zeros(len(MODELS), int)
        for index in sessions:
            real = self._real[index]
            known = ~np.isnan(real.observed[0])
            subjects += self.target.sessions[index].subjects[known].tolist()
            used.append(real.edges_used()[:, 0, known])
            counts += np.isfinite(self._r[index][0][:, 0])
        if not subjects:
            return no_rows("every subject has a site or category that its training set lacks")
        rows = []
        for model, values, sizes, count in zip(MODELS, r, np.hstack(used), counts.tolist(), strict=True):
            null, empty = np.nan_to_num(values[1:]), float((sizes == 0).mean())
            reason = "some training sets chose no edge and predict their mean" if empty else None
            rows.append(
                {"model": model, "r": float(values[0]), "p_permutation": p_value(values[0], null)}
                | {"chance_r_95": float(np.quantile(null, 0.95)) if null.size else None}
                | {"n_subjects": len(set(subjects)), "n_sessions": count}
                | {"n_edges": float(sizes.mean()), "empty_share": empty}
                | {"reason": "no training set chose an edge" if empty == 1 else reason}
            )
        return rows


def p_value(observed: float, null: Floats) -> float:
    """One-sided. A shuffle that chose no edge has no skill, so the null holds it as r = 0."""
    if np.isnan(observed) or not null.size:
        return np.nan
    return float((1 + (null >= observed - 1e-12).sum()) / (1 + null.size))


def no_rows(reason: str) -> list[Row]:
    """A row per model, all n/a."""
    return [{"model": model, **dict.fromkeys(_NUMBERS), "reason": reason} for model in MODELS]
