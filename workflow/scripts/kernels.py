"""Runs the study's filters and metrics on a small graph, which leaves their kernels in the cache."""

import numpy as np

from fcverse.core.seeds import generator
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.graphs.adjacency import from_triangles
from fcverse.methods.graphs.metrics.batch import GraphBatch, describe
from fcverse.pipeline.metrics import KernelsSpec

NODES = 24


def run(spec: KernelsSpec, task: Task, out: Writer) -> None:
    weights = generator("kernels").random(NODES * (NODES - 1) // 2)
    for chosen in spec.filters:
        chosen.load()(weights, NODES)
    for binary in spec.binary:
        kept = np.where(weights > 0.6, 1.0 if binary else weights, 0.0)
        graphs = GraphBatch(from_triangles(kept[None], NODES), np.arange(NODES) % 2)
        for metric in (describe, *(method.load() for method in spec.metrics)):
            metric(graphs)
