"""Scores how clearly a cell's FC matrices fall into communities."""

from typing import Any

import numpy as np

from fcverse.analyses.comparisons.communities import modularity_tables
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.scores.identifiability import identifiability
from fcverse.pipeline.fc import Triangles
from fcverse.pipeline.scores import ScoringSpec
from fcverse.pipeline.sheets import parcels_of


def run(spec: ScoringSpec, task: Task, out: Writer) -> None:
    scans = Triangles(task.open("fc"))
    names, networks = parcels_of(spec.parcels, scans.parcels).network, None
    if names is not None:
        unassigned = np.isin(names, ["", *spec.scores.unassigned_networks])
        networks = np.where(unassigned, -1, np.unique(names, return_inverse=True)[1])
    found = identifiability(scans, networks, spec.seed)
    design = spec.sheet.design(scans.records)
    partitions: dict[str, Any] = {"louvain": found.signed, "louvain_absolute": found.absolute, "atlas": found.atlas_q}
    out.tables(modularity_tables("identifiability", partitions, design, found.mean_weight))
    for name, q in (("louvain", found.signed.q), ("louvain_absolute", found.absolute.q), ("atlas", found.atlas_q)):
        out.array(f"q/{name}", q)
    out.note("gamma", found.signed.gamma)
    out.note("scans", scans.records)
