"""Runs the study's filters and metrics on a small graph, which leaves their kernels in the cache."""

import numpy as np

from fcverse.core.seeds import generator
from fcverse.core.source import load
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.graphs.metrics.graph import Graph

NODES = 24


def run(task: Task, out: Writer) -> None:
    weights = np.triu(generator("kernels").random((NODES, NODES)), 1)
    for function, options in task["filters"].items():
        load(function)(weights[np.triu_indices(NODES, 1)], NODES, **options)
    kept = np.where(weights > 0.6, weights, 0)
    for upper in (kept, np.sign(kept)):
        graph = Graph(upper + upper.T)
        for function in task["metrics"]:
            load(function)(graph)
