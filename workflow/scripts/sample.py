"""Describes a parcellation's sample: who was left out and how they differ, and how reliable motion itself is."""

from collections import defaultdict

import numpy as np

from fcverse.core.arrays import Tables
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.scores.motion import score_motion
from fcverse.pipeline.records import identity, left_out
from fcverse.pipeline.sheets import design_of


def run(task: Task, out: Writer) -> None:
    tables: Tables = defaultdict(list)
    with task.open("series") as series:
        every = series.note("scans")
        tables |= {name: series.table(name) for name in series.names("tables/")}
    for variant, sheet in task["sheets"].items():
        records = [record for record in every if record["variant"] == variant]
        design, lost = design_of(sheet, records), np.array([bool(record["excluded"]) for record in records])
        found = score_motion(design.take(np.flatnonzero(~lost)), task["scores"], task["seed"]) if not lost.all() else {}
        if lost.any():
            from fcverse.pipeline.exclusions import compare_excluded  # scipy.stats is slow to import

            found["excluded_summary"] = compare_excluded(design, lost)
        found["scans"] = [
            identity(record) | {"included": not lost[row], "tr": record["tr"], "frames": record["frames"]}
            | record["motion"] | {name: values[row] for name, values in design.motion.items()}
            for row, record in enumerate(records)
        ]  # fmt: skip
        needs = {"qcfc": design.motion | design.covariates}
        if any(model.startswith("lmm") for model in task["scores"]["icc_models"]):
            needs["lmm"] = design.model_covariates
        found["excluded"] = [
            left_out(records[row], score, f"{name} is missing")
            for score, variables in needs.items()
            for name, values in variables.items()
            for row in np.flatnonzero(~lost & (values == "" if values.dtype.kind == "U" else np.isnan(values)))
        ]
        for name, rows in found.items():
            tables[name] += [{"denoise": variant or None} | row for row in rows]
    out.tables(tables)
