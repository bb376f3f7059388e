"""Chooses the edges of every scan's graph, and stores them as bits."""

import numpy as np

from fcverse.core.source import load
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.matrices import Triangles


def run(task: Task, out: Writer) -> None:
    values, choose, options = load(task["values"]), load(task["filter"]["function"]), task["filter"]["options"]
    with task.open("fc") as fc:
        scans = Triangles(fc)
        masks = [np.packbits(choose(values(scans.as_r(edges)), scans.n, **options)) for edges in scans]
        out.array("masks", masks, compress=True)
        out.note("scans", [record["id"] for record in scans.records])
