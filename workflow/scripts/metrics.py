"""Measures every scan's graph, and how alike the graphs are."""

from collections import defaultdict

import numpy as np
import pandas as pd

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.graphs.metrics.graph import Graph, describe
from fcverse.methods.scores.similarity import similarity
from fcverse.pipeline.graphs import Graphs, MetricsSpec
from fcverse.pipeline.records import LeftOut, excluded_table
from fcverse.pipeline.reuse import Arrays, Reuse


def run(spec: MetricsSpec, task: Task, out: Writer) -> None:
    fc, topology = task.open("fc"), task.open("topology")
    graphs, metrics = Graphs(fc, topology, spec.weights), {name: one.load() for name, one in spec.metrics.items()}

    def measure(rows: list[int]) -> Arrays:
        found = defaultdict(list)
        for graph in (Graph(graphs[row]) for row in rows):
            for name, metric in metrics.items():
                found[f"values/{name}"].append(metric(graph))
            for name, value in describe(graph).items():
                found[f"graphs/{name}"].append(value)
        return {name: np.array(values) for name, values in found.items()}

    found = Reuse(task).arrays(out, topology.note("keys"), measure)
    for name, values in found.items():
        out.array(name, values)
    out.array("similarity", similarity(graphs.blocks))
    out.array("mean_fc", fc["mean_fc"])
    for note in ("scans", "parcels", "band"):
        out.note(note, fc.note(note))
    empty = [graphs.fc.records[row] for row in np.flatnonzero(found["graphs/cost"] == 0).tolist()]
    excluded = excluded_table(LeftOut(one, "cell", "the graph has no edge, so every metric is n/a") for one in empty)
    means = {name.removeprefix("graphs/"): values.mean() for name, values in found.items() if "graphs/" in name}
    out.tables({"excluded": excluded, "graphs": pd.DataFrame([means | {"n_empty": len(empty)}])})
