"""No level is a silent copy of another. tests/signals does the same for denoising and bands."""

from itertools import combinations

import numpy as np
import pytest

import fcverse
from fcverse.io.simulation.cohort import simulate_cohort
from fcverse.methods.connectivity.registry import ESTIMATORS
from fcverse.methods.graphs.filters.registry import FILTERS, TRANSFORMS
from fcverse.methods.graphs.metrics.registry import METRICS, WEIGHTINGS

SCANS = [scan.series for scan in simulate_cohort(3, 1, 1, parcels=30, frames=200, artifact=0).scans()]
FC = fcverse.estimate_fc(simulate_cohort(parcels=100, artifact=0).scan(0, 0, 0).series, "pearson")
GRAPH = fcverse.build_graph(FC, "pos", "prop30")


def names(registry):
    return [entry.name + "7" * bool(entry.number) for entry in registry.entries.values()]


@pytest.mark.parametrize(
    ("registry", "output"),
    [
        (ESTIMATORS, lambda name: fcverse.estimate_fc(SCANS, name, tr=2.0)),
        (TRANSFORMS, lambda name: fcverse.build_graph(FC, name, "none")),
        (FILTERS, lambda name: fcverse.build_graph(FC, "exp", name)),
        (WEIGHTINGS, lambda name: fcverse.measure_graph(GRAPH, ["clustering"], name)["clustering"]),
        (METRICS, lambda name: fcverse.measure_graph(GRAPH, [name], networks=np.arange(100) % 4)[name]),
    ],
    ids=lambda value: getattr(value, "axis", ""),
)
def test_every_level_changes_the_output(registry, output):
    outputs = {name: output(name) for name in names(registry)}
    assert [(a, b) for a, b in combinations(outputs, 2) if np.allclose(outputs[a], outputs[b])] == []
