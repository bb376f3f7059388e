"""Gathers a parcellation's scans, and leaves out those with too much motion or with missing parcels."""

import numpy as np
import pandas as pd

from fcverse.core.problems import Problems
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.io.stacks import forget_stack
from fcverse.pipeline.motion import load_recording
from fcverse.pipeline.series import SeriesSpec, coverage_table, examine, read_parcellated, read_source, with_motion
from fcverse.pipeline.usable import find_usable


def run(spec: SeriesSpec, task: Task, out: Writer) -> None:
    motion = task.open_if_needed("motion")
    summaries = motion.note("summaries") if motion else {}
    problems, files, shares = Problems(), {}, []
    for place, source in sorted(enumerate(spec.scans), key=lambda pair: pair[1].stack):
        scan = source.record
        with problems.caught():
            if source.path is None:
                values, notes, covered = read_parcellated(task, place, spec.atlas)
                shares.append(covered[spec.kept])
                out.array(f"coverage/{scan.variant}/{scan.id}", shares[-1])
            elif "simulated" in task.job.needs:  # frames x parcels, even when square
                values, notes = np.load(source.path), []
            else:
                values, notes = read_source(source, spec.format)
            values, found = examine(source, values, notes, spec.kept)
            recording = load_recording(motion, scan.recording)
            files[place] = with_motion(found, source, recording, summaries.get(scan.recording, {}), spec.exclude)
            if not files[place].record.excluded:
                out.array(source.stored_as, values)
    forget_stack()
    problems.raise_any()

    usable = find_usable([files[place] for place in sorted(files)], spec.names)
    said = spec.notes | {"series": spec.notes["series"] + usable.notes}
    out.note("scans", usable.records)
    out.note("parcels", {"names": np.array(spec.names)[usable.parcels], "columns": np.flatnonzero(usable.parcels)})
    out.tables(
        {
            "excluded": usable.excluded(),
            "coverage": coverage_table(spec.names, shares),
            "notes": pd.DataFrame([(table, note) for table in said for note in said[table]], columns=["table", "note"]),
        }
    )
