"""The job of the `confound:` section."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fcverse.analyses.confound.options import ConfoundOptions
from fcverse.analyses.confound.phenotypes import choose_sample, read_phenotypes
from fcverse.core.errors import InputError
from fcverse.engine.jobs import Cost, Job, Stage
from fcverse.io.rows import MISSING
from fcverse.io.subjects import bare
from fcverse.io.tables import Table
from fcverse.pipeline.pipeline import Pipeline
from fcverse.pipeline.plan import Plan
from fcverse.study.study import Study


@dataclass(frozen=True)
class ConfoundSpec:
    options: dict[str, Any] = field(compare=False)
    given: ConfoundOptions
    traces: list[list[str]] | None = field(compare=False)
    files: list[Path]
    seed: int


CONFOUND = Stage[ConfoundSpec]("confound", lambda *_: Cost(8, 50, 1))


def plan_confound(given: ConfoundOptions, study: Study, plan: Plan, pipeline: Pipeline | None) -> None:
    """The table is read here too, so that a fault in it stops the run before any job."""
    options = study.config.section("confound")
    options["table"] = str(study.files.locate(options["table"]))
    table = read_phenotypes(options)
    files, needs, traces = [options["table"]], dict[str, Job](), None
    if (error := options["outcome_error"])["source"] == "frames":
        if error["column"]:
            traces = _files(table, error["column"])
            files += sorted({path for paths in traces for path in paths})
        elif pipeline:
            traces, needs = _scans(plan, pipeline, table, options["subject"])
        elif study.config.scans or study.config.simulate:
            return  # the scans have problems of their own
        else:
            raise InputError("outcome_error: the study has no scans. Name the table's `column` of FD files.")
    choose_sample(table, options, None if traces is None else np.where(list(map(bool, traces)), 1.0, np.nan))
    spec = ConfoundSpec(options, given, traces, list(map(Path, files)), study.config.seed)
    plan.tabulate({}, plan.add(CONFOUND, [], spec, needs))


def _files(table: Table, column: str) -> list[list[str]]:
    found = []
    for line, text in zip(table.lines, table.text(column), strict=True):
        path = table.path.parent / Path(text).expanduser()
        if text.casefold() not in MISSING and not path.is_file():
            raise InputError(f"{table.path}, line {line}: {path} is not a file. A path starts from the table's folder.")
        found.append([] if text.casefold() in MISSING else [str(path)])
    return found


def _scans(plan: Plan, pipeline: Pipeline, table: Table, column: str) -> tuple[list[list[str]], dict[str, Job]]:
    """For each row of the table, the ids of that subject's scans with motion files; and the jobs that read those."""
    by_subject: dict[str, set[str]] = defaultdict(set)
    for parcels in pipeline.multiverse.parcellations.values():
        for row in parcels.rows:
            if row.recording:
                by_subject[bare(row.identity["subject"])].add(row.id)
    if not by_subject:
        raise InputError("outcome_error: no scan has FD per frame. Give them fd_path, confounds_path or motion_path.")
    needs = {f"series {name}": job for name, job in pipeline.series.items()}
    needs["motion"] = plan.need(next(iter(needs.values())), "motion")
    return [sorted(by_subject[bare(subject)]) for subject in table.text(column)], needs
