"""Scores the metrics and graphs of a cell."""

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.scores import ScoringSpec, graph_scorer, require_edges, store_cell


def run(spec: ScoringSpec, task: Task, out: Writer) -> None:
    with task.open("metrics") as measured:
        require_edges(measured)
        records, scorer = graph_scorer(spec, task, measured)
        values = {name: measured[f"values/{name}"] for name in measured.names("values/")}
        store_cell(out, scorer.metrics(values, measured["similarity"]), measured, records, scorer)
