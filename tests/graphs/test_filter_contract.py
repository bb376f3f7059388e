"""What every entry of the filter registry must do, on ordinary and awkward matrices."""

import subprocess
import sys

import numpy as np
import pytest

from fcverse import build_graph
from fcverse.core.source import load
from fcverse.methods.graphs.filters.registry import FILTERS, TRANSFORMS
from plain import filters as plain
from plain.matrices import KINDS, connectivity

NAMES = [entry.name + {"": "", "percent": "20", "degree": "3"}[entry.number] for entry in FILTERS.entries.values()]
LEVELS = [(name, {}) for name in NAMES] + [(name, {"objective": "density"}) for name in ("omst", "otmfg")]


def weights_of(fc, transform):
    weights = load(TRANSFORMS.resolve(transform).entry.function)(fc)
    np.fill_diagonal(weights, 0)
    return weights


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("name", "options"), LEVELS)
def test_equals_the_plain_filter_on_the_transformed_weights(name, options, kind):
    level = FILTERS.resolve(name, **options)
    for n in (2, 3, 4, 5, 6, 13):
        fc = connectivity(kind, n)
        for transform in TRANSFORMS.entries:
            weights = weights_of(fc, transform)
            if name == "abs05":
                expected = plain.edges((np.abs(fc) if transform == "abs" else fc) > 0.5)
            else:
                expected = getattr(plain, level.entry.name)(weights, **level.options)
            graph = build_graph(fc, transform, name, **options)
            np.testing.assert_array_equal(graph, plain.only(weights, expected), err_msg=f"{n} nodes, {transform}")


@pytest.mark.parametrize("name", NAMES)
def test_gives_a_mask_and_leaves_its_input_alone(name):
    level = FILTERS.resolve(name)
    values = np.abs(connectivity("sparse", 20))[np.triu_indices(20, 1)]
    before = values.copy()
    mask = load(level.entry.function)(values, 20, **level.options)
    assert (mask.dtype, mask.shape) == (np.bool_, values.shape)
    np.testing.assert_array_equal(values, before)
    assert not (level.entry.takes_weights and mask[values == 0].any())


@pytest.mark.parametrize("name", NAMES)
def test_without_ties_node_order_does_not_matter(name):
    fc, shuffle = connectivity("modular", 30), np.random.default_rng(1).permutation(30)
    graph = build_graph(fc, "abs", name)
    np.testing.assert_array_equal(build_graph(fc[shuffle][:, shuffle], "abs", name), graph[shuffle][:, shuffle])


@pytest.mark.parametrize("name", NAMES)
def test_traits_say_exactly_which_transforms_share_their_edges(name):
    entry = FILTERS.resolve(name).entry
    same, shared, exact = [], [], []
    for fc in (connectivity(kind, n, seed) for kind in KINDS for n in (5, 8, 20) for seed in range(4)):
        pos, exp, div = (build_graph(fc, transform, name) > 0 for transform in ("pos", "exp", "div"))
        same.append(np.array_equal(exp, div))
        shared.append(np.array_equal(pos, exp & (fc > 0)))
        exact.append(np.array_equal(pos, exp))
    assert all(same) == entry.rank_only
    assert all(shared) == (entry.rank_only and entry.shared_with_pos)
    assert all(exact) == entry.exact_in_sign


@pytest.mark.parametrize("name", [name for name in NAMES if FILTERS.resolve(name).entry.takes_weights])
def test_filters_of_weights_refuse_signed_values(name):
    with pytest.raises(ValueError, match="cannot be negative"):
        load(FILTERS.resolve(name).entry.function)(np.array([0.5, -0.2, 0.1]), 3)


def test_simple_filters_start_without_numba_or_pydantic():
    code = (
        "import sys, fcverse.methods.graphs.filters.thresholds, fcverse.methods.graphs.transforms; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "pydantic", "scipy"} & set(loaded)
