"""Runs the study's filters and metrics on a small graph, which leaves their kernels in the cache."""

import numpy as np

from fcverse.core.seeds import generator
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.graphs.metrics.graph import Graph
from fcverse.pipeline.graphs import KernelsSpec

NODES = 24


def run(spec: KernelsSpec, task: Task, out: Writer) -> None:
    weights = np.triu(generator("kernels").random((NODES, NODES)), 1)
    for chosen in spec.filters:
        chosen.load()(weights[np.triu_indices(NODES, 1)], NODES)
    kept = np.where(weights > 0.6, weights, 0)
    for upper in (kept, np.sign(kept)):
        graph = Graph(upper + upper.T)
        for metric in spec.metrics:
            metric.load()(graph)
