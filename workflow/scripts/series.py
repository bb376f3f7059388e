"""Gathers a parcellation's scans, and leaves out those with too much motion or with missing parcels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fcverse.core.problems import Problems
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.signals.motion import exclusion_reason
from fcverse.pipeline.missing import missing_parcels, settle
from fcverse.pipeline.motion import load_recording
from fcverse.pipeline.records import LeftOut, excluded_table
from fcverse.pipeline.series import SeriesReader, SeriesSpec


def run(spec: SeriesSpec, task: Task, out: Writer) -> None:
    motion = task.open_if_needed("motion")
    summaries, rules = motion.note("summaries") if motion else {}, spec.exclude.model_dump(mode="json")
    reader, problems, records, missing = SeriesReader(spec, task), Problems(), [], []
    for place, source in enumerate(spec.scans):
        scan, series = source.record, None
        with problems.caught():
            series = reader.read(place)[:, spec.kept]
        if series is None:
            continue
        with problems.caught(f"{scan.id}: exclude: "):
            measures = summaries.get(scan.recording, {})
            reason = exclusion_reason(load_recording(motion, scan.recording), measures | source.motion, rules)
            records.append(replace(scan, frames=len(series), motion=measures, excluded=reason))
            if place in reader.coverage:
                out.array(f"coverage/{scan.variant}/{scan.id}", reader.coverage[place][spec.kept])
            if not reason:
                out.array(f"series/{scan.variant}/{scan.id}", series)
                missing.append(missing_parcels(series))
    problems.raise_any()

    names = np.array([reader.names[column] if reader.names else str(column + 1) for column in spec.kept])
    stays, dropped, reasons = settle(missing, names)
    why = iter(reasons)
    records = [record if record.excluded else replace(record, excluded=next(why)) for record in records]
    lost = [LeftOut(record, "all", record.excluded) for record in records if record.excluded]
    excluded = excluded_table(lost).assign(denoise=[one.scan.variant for one in lost])
    out.note("scans", records)
    out.note("parcels", {"names": names[stays], "columns": np.flatnonzero(stays)})
    out.tables(
        {
            "excluded": pd.concat([pd.DataFrame(dropped), excluded]),
            "coverage": reader.coverage_table(spec.kept),
            "notes": pd.DataFrame({"table": "series", "note": list(reader.notes)}),
        }
    )
