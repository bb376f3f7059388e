"""Which accuracies are tested against each other: those that differ in one thing only."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fcverse.core.arrays import Floats, Row, Texts
from fcverse.methods.prediction.compare import compare
from fcverse.methods.prediction.model import MODELS

_SESSION = ("visit", "session", "task")
_DIMENSIONS = {name: (name,) for name in ("parcellation", "denoise", "band", "estimator", "outcome", "model")} | {
    "session": _SESSION
}


@dataclass(frozen=True)
class HeldOut:
    labels: Row
    """The cell's levels, the outcome, the validation and the session."""
    subjects: Texts
    values: Floats
    """The observed outcome, then each model's predictions: 4 x subjects."""


def contrast_rows(results: Sequence[HeldOut]) -> Iterator[Row]:
    """Models are compared within a cell. All else is compared under the model `both`."""
    everyone = np.unique(np.concatenate([np.array([], str), *(result.subjects for result in results)]))
    entries = []
    for result in results:
        values = np.full((len(result.values), len(everyone)), np.nan)
        values[:, np.searchsorted(everyone, result.subjects)] = result.values
        entries += [(result.labels | {"model": model}, values[[0, row]]) for row, model in enumerate(MODELS, start=1)]
    for dimension, columns in _DIMENSIONS.items():
        alike = defaultdict(list)
        for labels, values in entries:
            if dimension == "model" or labels["model"] == "both":
                alike[tuple(value for key, value in labels.items() if key not in columns)].append((labels, values))
        for group in alike.values():
            for (labels, first), (other, second) in combinations(group, 2):
                found = compare(first, second)
                yield (
                    labels
                    | {"differs_in": dimension, "other": " ".join(filter(None, map(other.get, columns)))}
                    | {"test": found.test, "r": found.r_first, "r_other": found.r_second}
                    | {"statistic": found.statistic, "p": found.p, "n_subjects": found.n_subjects}
                )
