import numpy as np
import pytest

from fcverse.core.source import load
from fcverse.methods.graphs.filters.registry import TRANSFORMS
from fcverse.methods.graphs.transforms import absolute, exponential, inverse_distance, positive


def test_worked_values():
    """atanh 0.6 is ln 2."""
    r = np.array([-0.6, 0.0, 0.6])
    np.testing.assert_allclose(positive(r), [0, 0, np.log(2)])
    np.testing.assert_allclose(absolute(r), [np.log(2), 0, np.log(2)])
    np.testing.assert_allclose(exponential(r), [0.5, 1, 2])
    np.testing.assert_allclose(inverse_distance(r), np.sqrt([1.25, 2, 5]))


@pytest.mark.parametrize("entry", TRANSFORMS.entries.values(), ids=TRANSFORMS.entries)
def test_weights_follow_the_declared_order(entry):
    r = np.arange(-99, 100) / 100
    weights, ranked = load(entry.function)(r), np.abs(r) if entry.order == "absolute" else r
    edges = weights > 0
    np.testing.assert_array_equal(*(np.unique(x[edges], return_inverse=True)[1] for x in (weights, ranked)))
    assert entry.drops_nonpositive == (not edges[r <= 0].any())


@pytest.mark.parametrize("entry", TRANSFORMS.entries.values(), ids=TRANSFORMS.entries)
def test_perfect_correlations_in_single_precision_give_finite_weights(entry):
    weights = load(entry.function)(np.array([[-1, 1], [-1.0000001, 1.0000001]], np.float32))
    assert (weights.dtype, weights.shape) == (np.float64, (2, 2))
    assert np.isfinite(weights).all() and (weights >= 0).all()
