"""Which accuracies are tested against each other: those that differ in one thing only."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from fcverse.core.arrays import Floats, Texts
from fcverse.methods.prediction.compare import compare
from fcverse.methods.prediction.validation import MODELS

SESSION = ("visit", "session", "task")


@dataclass(frozen=True)
class HeldOutPredictions:
    labels: dict[str, str]
    """The outcome and its group, the validation, the session and, once cells are gathered, the cell's levels."""
    subjects: Texts
    values: Floats
    """Splits x (the observed outcome, then each model's predictions) x subjects."""
    units: Texts
    """Each subject's family, or a name of their own."""
    by_chance: Floats
    """Models x some null versions: the r of each."""


def contrast_table(results: Sequence[HeldOutPredictions], axes: Sequence[str]) -> pd.DataFrame:
    """Models are compared within a cell. All else is compared under the model `both`."""
    everyone = np.unique(np.concatenate([np.array([], str), *(result.subjects for result in results)]))
    entries, units = [], np.full(len(everyone), "", object)
    for result in results:
        units[np.searchsorted(everyone, result.subjects)] = result.units
        values = np.full((*result.values.shape[:2], len(everyone)), np.nan)
        values[..., np.searchsorted(everyone, result.subjects)] = result.values
        for row, model in enumerate(MODELS):
            entries.append((result.labels | {"model": model}, values[:, [0, row + 1]], result.by_chance[row]))
    dimensions = {axis: (axis,) for axis in axes} | {"outcome": ("outcome", "group"), "model": ("model",)}
    places, found = [], []
    families = np.unique(units.astype(str), return_inverse=True)[1]
    for dimension, columns in (dimensions | {"session": SESSION}).items():
        alike = defaultdict(list)
        for entry in entries:
            labels = entry[0]
            if dimension == "model" or labels["model"] == "both":
                alike[tuple(value for key, value in labels.items() if key not in columns)].append(entry)
        for group in alike.values():
            for (labels, first, chance), (other, second, other_chance) in combinations(group, 2):
                places.append(
                    labels | {"differs_in": dimension, "other": " ".join(filter(None, map(other.get, columns)))}
                )
                found.append(compare(first, second, families, np.array([chance, other_chance])))
    return pd.DataFrame(places).join(pd.DataFrame(found))
