"""Chooses the edges of every scan's graph, and stores them as bits."""

import numpy as np

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.fc import Triangles
from fcverse.pipeline.graphs import TopologySpec
from fcverse.pipeline.reuse import Arrays, Reuse


def run(spec: TopologySpec, task: Task, out: Writer) -> None:
    fc, values, choose = task.open("fc"), spec.values.load(), spec.filter.load()
    scans = Triangles(fc)

    def masks(rows: list[int]) -> Arrays:
        return {"masks": np.array([np.packbits(choose(values(scans.as_r(scans[row])), scans.n)) for row in rows])}

    out.array("masks", Reuse(task).arrays(out, fc.note("keys"), masks)["masks"], compress=True)
    out.note("scans", [record.id for record in scans.records])
