"""Plain correlation of functional with structural weights, with and without the distance between parcels."""

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.stats.correlation import pearson, ranks

MEASURES = ("r", "r_given_distance", "rho", "rho_given_distance")
LEAST_LEFT = 1e-12
"""A partial correlation needs this share of the variance to be left once distance is removed."""


class Coupling:
    """Correlates FC with one SC, over all pairs."""

    def __init__(self, sc: Floats, distance: Floats | None) -> None:
        self._plain = (sc, distance)
        self._ranked = (ranks(sc), None if distance is None else ranks(distance))

    def of(self, fc: Floats) -> list[float]:
        """A value for each of MEASURES; NaN where there is no distance or no variance."""
        return [*_plain_and_partial(fc, *self._plain), *_plain_and_partial(ranks(fc), *self._ranked)]


def _plain_and_partial(fc: Floats, sc: Floats, distance: Floats | None) -> tuple[float, float]:
    r = pearson(fc, sc)
    if distance is None:
        return r, np.nan
    first, second = pearson(fc, distance), pearson(sc, distance)
    left = (1 - first**2) * (1 - second**2)
    return r, (r - first * second) / np.sqrt(left) if left > LEAST_LEFT else np.nan
