"""Scores the FC matrices of a cell."""

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.scores.cell import score_edges
from fcverse.pipeline.fc import Triangles
from fcverse.pipeline.scores import ScoringSpec, store_cell
from fcverse.pipeline.sheets import parcels_of


def run(spec: ScoringSpec, task: Task, out: Writer) -> None:
    with task.open("fc") as fc:
        edges = Triangles(fc)
        design, parcels = spec.sheet.design(edges.records), parcels_of(spec.parcels, edges.parcels)
        scored = score_edges(edges.blocks, edges.n * (edges.n - 1) // 2, design, parcels, spec.scores, spec.seed)
        store_cell(out, scored, fc, edges.records, design, spec.scores)
