"""The jobs that read the user's files: images, motion and series."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from fcverse.core.folders import script_file
from fcverse.core.source import code_hash
from fcverse.engine.plans import Job, Size, digest
from fcverse.methods.signals.motion import MEASURES
from fcverse.methods.signals.registry import Exclusion
from fcverse.pipeline.plan import Plan
from fcverse.study.cohort import ScanRow
from fcverse.study.config import Config
from fcverse.study.parcellations import Parcels
from fcverse.study.study import Multiverse
from fcverse.study.variables import variable


def batches_file(root: Path) -> Path:
    return root / "images" / "batches.json"


def plan_inputs(plan: Plan, config: Config, multiverse: Multiverse) -> tuple[dict[str, Job], dict[str, Job]]:
    """The series job of each parcellation, and the motion job by its role, if there are motion files."""
    made = {}
    if config.simulate:
        made["simulated"] = plan.add("simulated", ["cohort"], config.section("simulate"), size=_size(multiverse))
    traces = _traces(plan, config, multiverse)
    motion = _motion(plan, config, multiverse, made, traces)
    images = _images(plan, multiverse)
    series = {}
    for name, parcels in multiverse.parcellations.items():
        scans = [_scan(row, traces) for row in parcels.rows]
        spec: dict[str, Any] = {
            "scans": plan.share(scans),
            "parcels": plan.share({column: parcels.texts(column) for column in ("name", "index")}),
            "count": parcels.count,
            "kept": plan.share(parcels.kept),
            "exclude": config.section("exclude"),
            "after": [job.key for job in (made | motion).values()],
        }
        spec["motion_columns"] = plan.share(_motion_columns(config, multiverse, parcels.rows))
        needs, files = made | motion, [] if made else [str(row.path) for row in parcels.rows]
        if parcels.rows[0].kind != "series":
            # The key names the atlas and the images, not their batches, which depend on the order of past runs.
            atlas, jobs = _atlas_key(parcels), [images[_image_key(row)] for row in parcels.rows]
            needs |= {f"image {index}": by_atlas[atlas] for index, by_atlas in enumerate(jobs)}
            prints = [[plan.fingerprint(path) for path in _image_files(row)] for row in parcels.rows]
            spec |= {"atlas": atlas, "images": digest([prints, code_hash(script_file("images"))])}
            files = []
        size = Size(len(scans), parcels.frames, len(parcels.kept))
        hints = {"text": parcels.rows[0].path.suffix.casefold() not in (".npy", ".mat", ".nii", ".gz")}
        series[name] = plan.add(
            "series", [name], spec, needs, files=files, hints=hints, size=size, keyed_by_needs=False
        )
    return series, motion


def _motion_columns(config: Config, multiverse: Multiverse, rows: list[ScanRow]) -> list[dict[str, Any]]:
    """For the exclusion rules, each row's motion measures that are columns of a table. Without rules, none."""
    cohort = multiverse.cohort
    names = [name for name in MEASURES if name in cohort.columns and config.exclude != Exclusion()]
    columns = {name: variable(cohort, config, name, numeric=True) or [] for name in names}
    return [
        {name: values[row.index] for name, values in columns.items() if values[row.index] is not None} for row in rows
    ]


def _size(multiverse: Multiverse, scans: int | None = None) -> Size:
    frames = max(parcels.frames for parcels in multiverse.parcellations.values())
    count = max(len(parcels.kept) for parcels in multiverse.parcellations.values())
    return Size(scans or len({row.id for row in multiverse.cohort.rows}), frames, count)


def _scan(row: ScanRow, traces: dict[int, Job]) -> dict[str, Any]:
    return {
        "id": row.id,
        **row.identity,
        "variant": row.variant,
        "tr": row.tr,
        "path": str(row.path),
        "variable": row.variable,
        "recording": digest(_recording(row, traces)) if row.recording else "",
    }


def _recording(row: ScanRow, traces: dict[int, Job]) -> dict[str, Any]:
    image = traces[row.index].name if row.index in traces else None
    return {"files": row.recording, "format": row.motion_format or None, "tr": row.tr, "traces": image}


def _traces(plan: Plan, config: Config, multiverse: Multiverse) -> dict[int, Job]:
    """By row of the scan table: the images whose DVARS or mean is needed, that have motion files but no confounds."""
    needing = {
        cleaning.variant
        for cleaning in multiverse.axes.denoise
        if cleaning.strategy.options["censor_dvars"]
        or cleaning.strategy.options["censor_dvars_percent"]
        or "image_mean" in cleaning.strategy.options["columns"]
    }
    jobs = {}
    for row in multiverse.cohort.rows:
        wanted = config.exclude.frame_dvars or row.variant in needing
        if wanted and row.kind != "series" and row.recording and "confounds_path" not in row.recording:
            spec, size = {"path": str(row.path), "mask": row.mask or None}, _size(multiverse, scans=1)
            jobs[row.index] = plan.add("image_traces", [_image_name(row)], spec, files=_image_files(row), size=size)
    return jobs


def _motion(
    plan: Plan, config: Config, multiverse: Multiverse, made: dict[str, Job], traces: dict[int, Job]
) -> dict[str, Job]:
    rows = [row for row in multiverse.cohort.rows if row.recording]
    if not rows:
        return {}
    recordings = {digest(_recording(row, traces)): _recording(row, traces) for row in rows}
    needs = made | {name: plan.jobs[source["traces"]] for name, source in recordings.items() if source["traces"]}
    paths = sorted({path for row in rows for path in row.recording.values()})
    sidecars = [str(sidecar) for path in paths if (sidecar := Path(path).with_suffix(".json")).is_file()]
    spec = {"recordings": plan.share(recordings), "respiration": config.section("respiration")}
    files = [] if made else paths + sidecars
    return {"motion": plan.add("motion", [], spec, needs, files=files, size=_size(multiverse))}


def _image_key(row: ScanRow) -> str:
    return digest([str(row.path), row.mask, row.tr])


def _image_name(row: ScanRow) -> str:
    return f"{row.id}_{_image_key(row)[:6]}"


def _image_files(row: ScanRow) -> list[str]:
    return [str(row.path), *filter(None, [row.mask])]


def _atlas_key(parcels: Parcels) -> str:
    return digest([[part["key"] for part in parcels.atlas], parcels.min_coverage])


def _images(plan: Plan, multiverse: Multiverse) -> dict[str, dict[str, Job]]:
    """For each image, the job that parcellates it with each atlas.

    One job serves all atlases that are new to an image. Those that an earlier run knew stay in their batch,
    so that adding or removing an atlas leaves the series of the others untouched.
    """
    ledger = batches_file(plan.root)
    earlier = json.loads(ledger.read_bytes()) if ledger.is_file() else {}
    rows, wanted = dict[str, ScanRow](), defaultdict[str, dict[str, Parcels]](dict)
    for parcels in multiverse.parcellations.values():
        if parcels.rows[0].kind != "series":
            atlas = _atlas_key(parcels)
            for row in parcels.rows:
                rows.setdefault(_image_key(row), row)
                wanted[_image_key(row)][atlas] = parcels
    jobs, shared = defaultdict[str, dict[str, Job]](dict), dict[str, Any]()
    for image, atlases in wanted.items():
        row, known = rows[image], earlier.get(image, {})
        new = digest(sorted(atlases.keys() - known.keys()))[:8]
        plan.batches[image] = {atlas: known.get(atlas, new) for atlas in atlases}
        for batch in dict.fromkeys(plan.batches[image].values()):
            members = {atlas: atlases[atlas] for atlas, own in plan.batches[image].items() if own == batch}
            if (ids := " ".join(members)) not in shared:
                shared[ids] = plan.share({key: [one.atlas, one.min_coverage] for key, one in members.items()})
            spec = {"path": str(row.path), "mask": row.mask or None, "tr": row.tr, "batch": batch}
            size = Size(1, next(iter(members.values())).frames, sum(one.count or 0 for one in members.values()))
            hints = {"atlases": shared[ids]}
            job = plan.add("images", [batch, _image_name(row)], spec, files=_image_files(row), hints=hints, size=size)
            jobs[image] |= dict.fromkeys(members, job)
    return jobs
