"""Estimates the connectivity of every scan of a cell."""

import pandas as pd

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.estimating import CellMatrices
from fcverse.pipeline.fc import FcSpec
from fcverse.pipeline.reuse import Reuse
from fcverse.pipeline.supplied import scans_for


def run(spec: FcSpec, task: Task, out: Writer) -> None:
    scans = scans_for(spec.estimator, task)
    estimates = CellMatrices(spec, scans, Reuse(task))
    for record, edges in estimates:
        out.array(f"fc/{record.id}", edges)
    for name, values in (estimates.fit.arrays if estimates.fit else {}).items():
        out.array(f"fit/{name}", values)
    out.array("mean_fc", estimates.mean_fc)
    out.note("scans", estimates.records)
    out.note("keys", estimates.keys)
    out.note("chosen", estimates.chosen)
    for note in ("parcels", "band"):
        out.note(note, scans.signals.note(note))
    excluded = pd.concat([scans.signals.frame("excluded"), estimates.excluded()])
    out.tables({"excluded": excluded, "parameters": estimates.parameters()})
