"""Writes the study's tables, figures and provenance."""

import json

from fcverse.core.atomic import write_bytes
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.results.gather import gather
from fcverse.results.plan import TablesSpec
from fcverse.results.provenance import provenance


def run(spec: TablesSpec, task: Task, out: Writer) -> None:
    written = gather(spec, task)
    out.note("written", written)
    write_bytes(task.root / "provenance.json", json.dumps(provenance(spec, task), indent=1).encode())
    out.vouch(*written, "provenance.json")
