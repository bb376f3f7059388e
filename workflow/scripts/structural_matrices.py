"""Reads the structural matrices of a parcellation."""

import pandas as pd

from fcverse.analyses.structure.reading import read_structure
from fcverse.analyses.structure.stages import MatricesSpec
from fcverse.core.problems import Problems
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.records import LeftOut, excluded_table


def run(spec: MatricesSpec, task: Task, out: Writer) -> None:
    facts, problems = [], Problems()
    for number, path in enumerate(spec.files):
        with problems.caught():
            found = read_structure(path, spec.regions, spec.labels, spec.variable, spec.negative)
            out.array(f"sc/{number}", found.edges)
            facts.append(found.facts)
    problems.raise_any()
    out.note("sources", {scan: f"sc/{number}" for scan, number in spec.sources.items()})
    out.note("n_parcels", len(spec.regions.kept))
    excluded = excluded_table(LeftOut(scan, "structure", "no structural matrix") for scan in spec.lacking)
    out.tables({"structure_matrices": pd.DataFrame(facts), "excluded": excluded})
