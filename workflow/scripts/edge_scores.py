"""Scores the FC matrices of a cell."""

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.scores.edges import score_edges
from fcverse.pipeline.cells import store_cell
from fcverse.pipeline.matrices import Triangles
from fcverse.pipeline.sheets import design_of, parcels_of


def run(task: Task, out: Writer) -> None:
    with task.open("fc") as fc:
        edges = Triangles(fc)
        design, parcels = design_of(task["sheet"], edges.records), parcels_of(task["parcels"], edges.parcels)
        scored = score_edges(edges.blocks, design, parcels, task["scores"], task["seed"])
        store_cell(out, scored, fc, design, task["scores"])
