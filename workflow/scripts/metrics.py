"""Measures every scan's graph, and how alike the graphs are."""

import numpy as np
import pandas as pd

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.measuring import Measurer
from fcverse.pipeline.metrics import MetricsSpec
from fcverse.pipeline.records import LeftOut, excluded_table, scans_of
from fcverse.pipeline.reuse import Reuse


def run(spec: MetricsSpec, task: Task, out: Writer) -> None:
    fc = task.open("fc")
    measurer = Measurer(spec, task, fc)
    found = Reuse(task).arrays(out, task.open("topology").note("keys"), measurer.arrays)
    for name, values in found.items():
        out.array(name, np.ascontiguousarray(values))
    out.array("digests", measurer.digests)
    out.array("similarity", measurer.similarity())
    out.array("mean_fc", fc["mean_fc"])
    for note in ("scans", "parcels", "band"):
        out.note(note, fc.note(note))
    empty = np.flatnonzero(found["graphs/cost"] == 0).tolist()
    scans, reason = scans_of(fc) if empty else [], "the graph has no edge, so every metric is n/a"
    excluded = excluded_table(LeftOut(scans[row], "cell", reason) for row in empty)
    means = {name.removeprefix("graphs/"): values.mean() for name, values in found.items() if "graphs/" in name}
    out.tables({"excluded": excluded, "graphs": pd.DataFrame([means | {"n_empty": len(empty)}])})
