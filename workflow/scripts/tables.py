"""Writes the study's tables, figures and provenance."""

import json

from fcverse.core.atomic import write_bytes
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.results.gather import gather
from fcverse.results.provenance import provenance


def run(task: Task, out: Writer) -> None:
    out.note("written", gather(task))
    write_bytes(task.root / "provenance.json", json.dumps(provenance(task), indent=1).encode())
