"""Takes site out of the connectivity of a cell. The result has the form of the FC stage's."""

import numpy as np

from fcverse.engine.jobs import digest
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.fc import Triangles, storage_type
from fcverse.pipeline.harmonise import Harmonised, HarmoniseSpec, z_edges


def run(spec: HarmoniseSpec, task: Task, out: Writer) -> None:
    with task.open("fc") as fc:
        estimated = Triangles(fc)
        harmonised, mean_fc = Harmonised(spec, estimated.records, z_edges(estimated)), []
        for row, record in enumerate(estimated.records):
            edges = harmonised(row)
            stored = edges if spec.scale == "z" else np.tanh(edges)
            out.array(f"fc/{record.id}", stored.astype(storage_type(estimated.n), copy=False))
            mean_fc.append(np.abs(edges).mean())
        out.array("mean_fc", mean_fc)
        out.note("keys", [digest([task.job.key, key]) for key in fc.note("keys")])  # each scan depends on all
        for note in ("scans", "chosen", "parcels", "band"):
            out.note(note, fc.note(note))
        out.tables({name: fc.frame(name) for name in fc.names("tables/")} | {"harmonise": harmonised.sites()})
