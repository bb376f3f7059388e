"""Scores a cell's FC matrices against structural connectivity."""

import pandas as pd

from fcverse.analyses.structure.cell import score_structure
from fcverse.analyses.structure.paired import Paired
from fcverse.analyses.structure.stages import StructureSpec
from fcverse.engine.results import Writer
from fcverse.engine.task import Task


def run(spec: StructureSpec, task: Task, out: Writer) -> None:
    paired, geography = Paired(task.open("fc"), task.open("sc")), spec.geography
    names, columns = paired.fc.parcels["names"], paired.fc.parcels["columns"]
    found, chi, coupling = score_structure(paired, spec.cuts, spec.max_modules, geography.distances(columns))
    members = found.best_partition()
    out.tables(
        found.tables()
        | {
            "structure_modules": pd.DataFrame({"parcel": names, "module": members}),
            "structure_overlap": geography.overlap(members, columns),
        },
        {} if geography.areas else {"structure_overlap": "the parcels have no `network`, and `areas` names no column"},
    )
    for name, values in {"chi": chi, "coupling": coupling, "subject_chi": found.chi, "modules": found.modules}.items():
        out.array(name, values)
    out.note("scans", paired.fc.records)
    out.note("subjects", paired.subjects.names)
    out.note("cuts", [cut.columns for cut in spec.cuts])
