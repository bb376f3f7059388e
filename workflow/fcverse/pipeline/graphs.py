"""The stages that choose each graph's edges and measure it. Weighted graphs are never stored, but rebuilt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.registry import Level, Method
from fcverse.engine.jobs import Cost, Job, Size, Stage
from fcverse.engine.results import Result
from fcverse.methods.graphs.filters.registry import FILTERS, TRANSFORMS, Filter, Transform
from fcverse.methods.graphs.metrics.registry import WEIGHTINGS
from fcverse.pipeline.fc import Triangles
from fcverse.pipeline.plan import Plan
from fcverse.study.axes import Place, before
from fcverse.study.grid import Axes

FILTER_COSTS = {
    "eco_search": (0.1, 2.8, 0.01),
    "gce": (0.014, 2.5, 0.18),
    "mst": (0.002, 2, 0),
    "omst": (0.033, 2.8, 0.05),
    "pmfg": (0.05, 2.2, 0),
    "tmfg": (0.003, 1.9, 0),
    "otmfg": (0.055, 2.85, 0.05),
    "percolation": (0.002, 2, 0.15),
}
"""Of the compiled filters: seconds a graph at 458 nodes, its growth as a power of nodes, and a usual density."""


@dataclass(frozen=True)
class KernelsSpec:
    filters: list[Method]
    metrics: list[Method]


@dataclass(frozen=True)
class TopologySpec:
    values: Method
    """From r to what the filter ranks or weighs."""
    filter: Method


@dataclass(frozen=True)
class EdgeWeights:
    transform: Method
    weighting: Method
    binary: bool


@dataclass(frozen=True)
class MetricsSpec:
    weights: EdgeWeights
    metrics: dict[str, Method]
    nodal: int = field(compare=False)
    degree: float = field(compare=False)
    """The mean degree that the filter tends to leave, on which the cost depends."""


def similarity_mb(size: Size) -> float:
    return size.scans**2 * 8e-6


def _topology_cost(spec: TopologySpec, size: Size) -> Cost:
    seconds, power, _ = FILTER_COSTS.get(spec.filter.function.partition(":")[2], (0.001, 2, 0))
    each, masks = 2e-4 + size.edges * 1e-8 + seconds * (size.parcels / 458) ** power, size.scans * size.edges / 8e6
    return Cost(size.scans * each, size.edges * 2e-4 + 2 * masks, masks / 5)


def _metrics_cost(spec: MetricsSpec, size: Size) -> Cost:
    scans, n, edges = size.scans, size.parcels, size.edges
    each = 8e-4 + edges * 6e-8 + 1.7e-8 * n * spec.degree**2 + spec.nodal * (2e-4 + n**3 * 1e-10)
    values = scans * (10 + spec.nodal * n) * 8e-6
    memory = min(scans * edges * 2e-5, 120) + edges * (2e-4 + scans / 8e6) + 3 * similarity_mb(size) + 2 * values
    return Cost(scans * each + scans**2 * edges * 2.5e-11, memory, similarity_mb(size) + values + scans * 4e-4)


KERNELS = Stage[KernelsSpec]("kernels", lambda *_: Cost(0.5))
TOPOLOGY = Stage("topology", _topology_cost)
METRICS = Stage("metrics", _metrics_cost)


class GraphPlanner:
    """Every FC cell has the same graph cells, so their specs are made once."""

    def __init__(self, plan: Plan, axes: Axes) -> None:
        self._plan, self._axes = plan, axes
        self._specs = cache(self._make_specs)

    def kernels(self) -> Job:
        """Compiles while the early stages run, so that the first graph bundles need not each do it."""
        filters = {level.entry.function: level.method for level in self._axes.of(FILTERS)}
        metrics = [Method(metric.function) for members in self._axes.metric.values() for metric in members]
        return self._plan.add(KERNELS, [], KernelsSpec(list(filters.values()), metrics))

    def metrics(self, place: Place, fc: Job, signed: bool) -> Job:
        levels = tuple(place[axis] for axis in ("transform", "filter", "weighting", "metric"))
        ranking, choosing, measuring = self._specs(*levels, signed, fc.size.parcels)
        shared = [*before(place, "transform").values(), ranking, place["filter"]]
        topology = self._plan.add(TOPOLOGY, shared, choosing, {"fc": fc})
        return self._plan.add(METRICS, place.values(), measuring, {"fc": fc, "topology": topology})

    def _make_specs(
        self, transform_name: str, filter_name: str, weighting_name: str, metric: str, signed: bool, n: int
    ) -> tuple[str, TopologySpec, MetricsSpec]:
        """A topology is named after its ranking, since it serves all transforms under which it keeps the same edges."""
        place = {"transform": transform_name, "filter": filter_name, "weighting": weighting_name}
        transform, chosen = self._axes.level(TRANSFORMS, place).entry, self._axes.level(FILTERS, place)
        if not signed and transform.name == "abs":
            transform = TRANSFORMS.entries["pos"]
        standing = _same_edges(transform, chosen.entry)
        if chosen.entry.takes_weights:
            ranking, values = standing.name, standing.function
        else:
            ranking, values = transform.order, "numpy:abs" if transform.order == "absolute" else "numpy:asarray"
        binary, members = weighting_name == "binary", self._axes.metric[metric]
        weighing = Method((standing if binary else transform).function)
        weights = EdgeWeights(weighing, self._axes.level(WEIGHTINGS, place).method, binary)
        metrics, nodal = {one.name: Method(one.function) for one in members}, sum(one.nodal for one in members)
        measuring = MetricsSpec(weights, metrics, nodal, _usual_degree(chosen, n))
        return ranking, TopologySpec(Method(values), chosen.method), measuring


def _same_edges(transform: Transform, chosen: Filter) -> Transform:
    """The one transform that stands for all under which this filter ends up with the same edges."""
    alike = chosen.rank_only and (chosen.exact_in_sign or not transform.drops_nonpositive)
    return TRANSFORMS.entries["exp"] if alike and transform.order == "signed" else transform


def _usual_degree(chosen: Level[Filter], n: int) -> float:
    name = chosen.entry.function.partition(":")[2]
    density = {"above": 0.05, "everything": 1}.get(name, FILTER_COSTS.get(name, (0, 0, 0))[2])
    return chosen.options.get("degree") or max(chosen.options.get("percent", 100 * density) * n / 100, 4)


class Graphs(Sequence[Floats]):
    """Each scan's N x N weights, after the transform, filter and weighting."""

    def __init__(self, fc: Result, topology: Result, weights: EdgeWeights) -> None:
        self.fc = Triangles(fc)
        self._masks = topology["masks"]
        self._transform, self._weighting = weights.transform.load(), weights.weighting.load()
        self._binary = weights.binary
        self._pairs = np.triu_indices(self.fc.n, 1)

    def __len__(self) -> int:
        return len(self.fc)

    def __getitem__(self, index: Any) -> Any:
        kept = np.flatnonzero(np.unpackbits(self._masks[index]))
        rows, columns = (nodes[kept] for nodes in self._pairs)
        matrix = np.zeros((self.fc.n, self.fc.n))
        matrix[rows, columns] = matrix[columns, rows] = self._weighting(self._weights(self.fc[index][kept]))
        return matrix

    def blocks(self) -> Iterator[Floats]:
        """Scans x some consecutive pairs of the graphs, each graph up to a factor, which no correlation sees."""
        start = 0
        for block in self.fc.blocks():
            width = block.shape[1]
            bits = np.unpackbits(self._masks[:, start // 8 : (start + width + 7) // 8], axis=1, count=width)
            kept = np.flatnonzero(bits)
            weights = self._weights(block.ravel()[kept])
            block[:] = 0
            block.ravel()[kept] = weights > 0 if self._binary else weights
            start += width
            yield block

    def _weights(self, edges: Floats) -> Floats:
        return self._transform(self.fc.as_r(edges))
