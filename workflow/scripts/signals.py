"""Denoises and filters every scan of a parcellation."""

from dataclasses import replace

import numpy as np

from fcverse.core.errors import Infeasible
from fcverse.core.problems import Problems
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.motion import load_recording, motion_over
from fcverse.pipeline.records import LeftOut, excluded_table, require_most, scans_of
from fcverse.pipeline.reuse import Reuse
from fcverse.pipeline.signals import Cleaner, SignalsSpec, hold, release
from fcverse.pipeline.supplied import list_matrices


def run(spec: SignalsSpec, task: Task, out: Writer) -> None:
    series, motion = task.open("series"), task.open_if_needed("motion")
    records = [record for record in scans_of(series) if record.variant == spec.variant and not record.excluded]
    require_most(len(records), [])
    if series.names("matrix/"):
        return list_matrices(spec, series, records, out)
    cleaner, reuse = Cleaner.for_scans(spec, series, motion, records), Reuse(task)
    earlier = scans_of(reuse.earlier) if reuse.earlier and not spec.stores_series else []
    kept, excluded, problems = {}, [], Problems()
    release()
    for record in records:
        key = reuse.key(cleaner.made_from(record))
        if reuse.earlier and earlier and (row := reuse.row(key)) is not None:
            kept[key] = earlier[row]
            out.array(f"kept/{record.id}", reuse.earlier[f"kept/{record.id}"])
            continue
        with problems.caught(f"{record.id}: "):
            try:
                cleaned = cleaner.clean(record)
                if cleaned.dof < spec.min_dof:
                    raise Infeasible(f"{cleaned.dof:.0f} degrees of freedom are left, under min_dof {spec.min_dof:g}")
            except Infeasible as reason:
                excluded.append(LeftOut(record, "cell", str(reason)))
                continue
            hold(key, cleaned.series)
            if spec.stores_series:
                out.array(f"series/{record.id}", cleaned.series)
            out.array(f"kept/{record.id}", cleaned.kept)
            kept[key] = replace(
                record,
                dof=cleaned.dof,
                kept_frames=int(cleaned.kept.sum()),
                global_signal=cleaned.global_signal,
                motion=motion_over(
                    np.pad(cleaned.kept, (cleaned.start, 0)), load_recording(motion, record.recording), record
                ),
            )
    problems.raise_any()
    require_most(len(kept), [one.reason for one in excluded])
    out.note("scans", list(kept.values()))
    out.note("keys", list(kept))
    out.note("parcels", series.note("parcels"))
    out.note("band", [cleaner.band.low, cleaner.band.high])
    out.note("cleaning", cleaner.note)
    out.tables({"excluded": excluded_table(excluded)})
