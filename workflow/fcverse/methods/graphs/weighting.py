"""The weights that a filtered graph's metrics see. Each function takes one graph's weights, in any shape."""

import numpy as np

from fcverse.core.arrays import Floats


def binary(weights: Floats) -> Floats:
    """1 for every edge."""
    return (weights > 0).astype(np.float64)


def weighted(weights: Floats) -> Floats:
    """The transformed weights as they are."""
    return np.asarray(weights, dtype=np.float64)


def normalized(weights: Floats) -> Floats:
    """Divided by the largest weight. A graph with no edge stays as it is."""
    return weighted(weights) / (float(weights.max(initial=0)) or 1.0)
