"""Denoises and filters every scan of a parcellation."""

from fcverse.core.errors import Infeasible
from fcverse.core.problems import Problems
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.signals.bands import resolve_band
from fcverse.methods.signals.clean import clean_scan
from fcverse.pipeline.recordings import acquired_frames, load_recording, motion_over
from fcverse.pipeline.records import left_out, require_most


def run(task: Task, out: Writer) -> None:
    supplied, motion = task.open("series"), task.open("motion") if "motion" in task.job.needs else None
    variant, parcels = task["variant"], supplied.note("parcels")
    records = [record for record in supplied.note("scans") if record["variant"] == variant and not record["excluded"]]
    require_most(records, [])
    shapes = [(acquired_frames(motion, record), record["tr"]) for record in records]
    band = resolve_band(task["band"]["function"], task["band"]["options"], shapes)
    kept, excluded, problems = [], [], Problems()
    for record in records:
        scan = record["id"]
        series = supplied[f"series/{variant}/{scan}"][:, parcels["columns"]].astype(float)
        with problems.caught(f"{record['path']}: "):
            try:
                recording = load_recording(motion, record["recording"])
                cleaned = clean_scan(series, record["tr"], recording, task["denoise"], band, scan)
                if cleaned.dof < task["min_dof"]:
                    raise Infeasible(
                        f"{cleaned.dof:.0f} degrees of freedom are left, under min_dof {task['min_dof']:g}"
                    )
            except Infeasible as reason:
                excluded.append(left_out(record, "cell", str(reason)))
                continue
            out.array(f"series/{scan}", cleaned.series)
            out.array(f"kept/{scan}", cleaned.kept)
            facts = {"dof": cleaned.dof, "kept_frames": cleaned.kept.sum(), "global_signal": cleaned.global_signal}
            facts["motion"] = motion_over(cleaned.kept, recording, record)
            kept.append(
                {key: value for key, value in record.items() if key not in ("path", "variable", "excluded")} | facts
            )
    problems.raise_any()
    require_most(kept, excluded)
    out.note("scans", kept)
    out.note("parcels", parcels)
    out.note("band", [band.low, band.high])
    out.tables({"excluded": excluded})
