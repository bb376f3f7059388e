"""Measures every scan's graph, and how alike the graphs are."""

from collections import defaultdict

import numpy as np

from fcverse.core.source import load
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.graphs.metrics.graph import Graph, describe
from fcverse.methods.scores.similarity import similarity
from fcverse.pipeline.graphs import Graphs
from fcverse.pipeline.records import left_out


def run(task: Task, out: Writer) -> None:
    fc, metrics = task.open("fc"), {name: load(function) for name, function in task["metrics"].items()}
    graphs = Graphs(fc, task.open("topology"), task.job.spec)
    values, described, excluded = defaultdict(list), defaultdict(list), []
    for record, weights in zip(graphs.fc.records, graphs, strict=True):
        graph = Graph(weights)
        for name, metric in metrics.items():
            values[name].append(metric(graph))
        for name, value in describe(graph).items():
            described[name].append(value)
        if not graph.n_edges:
            excluded.append(left_out(record, "cell", "the graph has no edge, so every metric is n/a"))
    for folder, found in (("values", values), ("graphs", described)):
        for name, per_scan in found.items():
            out.array(f"{folder}/{name}", per_scan)
    out.array("similarity", similarity(graphs.blocks))
    for note in ("scans", "parcels", "band"):
        out.note(note, fc.note(note))
    means = {name: np.mean(per_scan) for name, per_scan in described.items()}
    out.tables({"excluded": excluded, "graphs": [means | {"n_empty": len(excluded)}]})
