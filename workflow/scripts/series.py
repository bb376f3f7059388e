"""Gathers a parcellation's scans, and leaves out those with too much motion or with missing parcels."""

import numpy as np

from fcverse.core.problems import Problems
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.signals.motion import exclusion_reason
from fcverse.pipeline.missing import missing_parcels, settle
from fcverse.pipeline.recordings import load_recording
from fcverse.pipeline.records import left_out
from fcverse.pipeline.supplied import Supplied


def run(task: Task, out: Writer) -> None:
    motion = task.open("motion") if "motion" in task.job.needs else None
    summaries = motion.note("summaries") if motion else {}
    supplied, kept, problems = Supplied(task), task["kept"], Problems()
    records, missing = [], []
    for index, (scan, columns) in enumerate(zip(task["scans"], task["motion_columns"], strict=True)):
        series = None
        with problems.caught():
            series = supplied.read(index, scan)[:, kept]
        if series is None:
            continue
        with problems.caught(f"{scan['id']}: exclude: "):
            record = scan | {"frames": len(series), "motion": summaries.get(scan["recording"], {})}
            recording = load_recording(motion, scan["recording"])
            record["excluded"] = exclusion_reason(recording, record["motion"] | columns, task["exclude"])
            records.append(record)
            if index in supplied.coverage:
                out.array(f"coverage/{scan['variant']}/{scan['id']}", supplied.coverage[index][kept])
            if not record["excluded"]:
                out.array(f"series/{scan['variant']}/{scan['id']}", series)
                missing.append(missing_parcels(series))
    problems.raise_any()

    names = np.array([supplied.names[column] if supplied.names else str(column + 1) for column in kept])
    stays, excluded, reasons = settle(missing, names)
    for record, reason in zip([record for record in records if not record["excluded"]], reasons, strict=True):
        record["excluded"] = reason
    for record in records:
        if record["excluded"]:
            excluded.append(left_out(record, "all", record["excluded"]) | {"denoise": record["variant"] or None})
    out.note("scans", records)
    out.note("parcels", {"names": names[stays], "columns": np.flatnonzero(stays)})
    notes = [{"table": "series", "note": note} for note in supplied.notes]
    out.tables({"excluded": excluded, "coverage": supplied.coverage_rows(kept), "notes": notes})
