"""The jobs of the `structure:` section."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from fcverse.analyses.structure.matching import Regions, read_labels
from fcverse.analyses.structure.options import StructuralMatrices, StructureOptions
from fcverse.analyses.structure.reading import read_structure
from fcverse.core.errors import InputError, suggest
from fcverse.core.problems import Problems
from fcverse.engine.plans import Job
from fcverse.io.rows import to_numbers
from fcverse.io.series import read_series
from fcverse.io.tables import Table
from fcverse.methods.connectivity.registry import PartialOptions
from fcverse.pipeline.pipeline import Matrices, Pipeline
from fcverse.pipeline.plan import Plan
from fcverse.study.cohort import Cohort
from fcverse.study.parcellations import Parcels
from fcverse.study.study import Study


def plan_structure(plan: Plan, study: Study, pipeline: Pipeline | None) -> None:
    options, multiverse = study.config.structure, study.multiverse
    if not study.config.scans and not study.config.simulate:
        raise InputError("it scores FC against structure, and the study has no `scans`.")
    if options is None or multiverse is None:
        return
    problems, inputs = Problems(), {}
    for name in options.matrices:
        if name not in study.config.parcellations:
            problems.add(f"matrices: {name!r} is not a parcellation. {suggest(name, study.config.parcellations)}")
    for name, parcels in multiverse.parcellations.items():
        if options.matrices and name not in options.matrices:
            plan.notices.append(f"structure: parcellation {name!r} is not under `matrices`, so it is not scored.")
            continue
        with problems.caught(f"{name}: "):
            job = _matrices(plan, study, multiverse.cohort, name, parcels, options)
            inputs[name] = job, plan.share(_geography(plan, study, name, parcels, options))
    problems.raise_any()
    if pipeline:
        _plan_cells(plan, [cell for cell in pipeline.matrices if cell.parcellation in inputs], inputs, options)


def _plan_cells(
    plan: Plan, cells: list[Matrices], inputs: dict[str, tuple[Job, dict[str, str]]], options: StructureOptions
) -> None:
    swept = [[density, density if options.sweep == "both" else None] for density in sorted(set(options.densities))]
    siblings, scored = defaultdict[tuple[str, ...], dict[str, str]](dict), {}
    for cell in cells:
        matrices, geography = inputs[cell.parcellation]
        needs, spec = {"fc": cell.fc, "sc": matrices}, {"max_modules": options.max_modules}
        job = plan.add("structure", cell.levels, spec | {"cuts": [[None, None], *swept], "parcels": geography}, needs)
        plan.tabulated.append((cell.place, job))
        siblings[tuple(cell.levels[:3])].setdefault(job.name, cell.estimator.name)
        scored[job.name] = job
        if options.parameter_subjects and _is_tuned(cell):
            path = cell.estimator.entry.path
            tuned = {"path": path, "estimator": cell.fc.spec["estimator"], "subjects": options.parameter_subjects}
            job = plan.add(
                "structure_parameters", cell.levels, spec | tuned, needs | {"signals": cell.signals}, functions=[path]
            )
            plan.tabulated.append((cell.place, job))
    if groups := [[list(levels), list(jobs.items())] for levels, jobs in siblings.items() if len(jobs) > 1]:
        plan.tabulated.append(
            ({}, plan.add("structure_tests", [], {"groups": plan.share(groups)}, scored, gathers=True))
        )


def _is_tuned(cell: Matrices) -> bool:
    """Whether likelihood chooses its parameter, as it does until an option about that parameter is changed."""
    entry, chosen = cell.estimator.entry, cell.estimator.options
    own = entry.options().model_dump(mode="json", exclude=set(PartialOptions.model_fields))
    return bool(entry.path) and all(chosen[key] == default for key, default in own.items())


def _matrices(plan: Plan, study: Study, cohort: Cohort, name: str, parcels: Parcels, options: StructureOptions) -> Job:
    """The job that reads a parcellation's matrices. The first is read now, to catch one that does not fit."""
    source = options.matrices.get(name, StructuralMatrices())
    if source.path:
        paths = dict.fromkeys((row.id for row in parcels.rows), str(study.files.locate(source.path)))
    else:
        paths = _listed(cohort, parcels, source.column)
    files = list(dict.fromkeys(paths.values()))
    if absent := [file for file in files if not Path(file).is_file()]:
        raise InputError(*(f"{file} is not a file. A path starts from the file that names it." for file in absent))
    regions = _regions(parcels)
    labels = read_labels(study.files.locate(source.labels)) if source.labels else None
    first = read_structure(Path(files[0]), regions, labels, source.variable, options.negative)
    if first.facts["matched_by"] == "position":
        plan.notices.append(f"structure: the matrices of {name!r} are taken to be in the order of its parcels.")
    if first.facts["form"] == "asymmetric":
        plan.notices.append(f"structure: {files[0]} is asymmetric, so the two directions of each pair are averaged.")
    lacking = {row.id: row.identity for row in parcels.rows if row.id not in paths}
    if lacking:
        plan.notices.append(f"structure: {len(lacking)} scan(s) of {name!r} have no {source.column}, and are left out.")
    spec = {
        "paths": plan.share(paths),
        "lacking": plan.share(list(lacking.values())),
        "regions": plan.share(asdict(regions)),
        "labels": plan.share(labels),
        "variable": source.variable,
        "negative": options.negative,
    }
    job = plan.add("structural_matrices", [name], spec, files=files)
    plan.tabulated.append(({"parcellation": name}, job))
    return job


def _listed(cohort: Cohort, parcels: Parcels, column: str) -> dict[str, str]:
    """The matrix of each scan that has one."""

    def located(table: Table, column: str) -> list[str]:
        texts = ("" if text.casefold() in ("n/a", "na") else text for text in table.text(column))
        return [text and str(table.path.parent / Path(text).expanduser()) for text in texts]

    try:
        listed = cohort.column(column, located)
    except InputError as error:
        raise InputError(f"{error} Or give one matrix for the group, as `path` under `matrices`.") from None
    paths: dict[str, str] = {}
    for row in parcels.rows:
        if (path := listed[row.index]) and paths.setdefault(row.id, str(path)) != path:
            raise InputError(f"{row.id} has two values of {column}: {paths[row.id]} and {path}. Keep one.")
    if not paths:
        raise InputError(f"the column {column!r} is empty for every scan. Fill it with the paths of the matrices.")
    return paths


def _regions(parcels: Parcels) -> Regions:
    """Where the parcel table has no names, those in the first series stand in."""
    names, index, first = parcels.texts("name"), parcels.texts("index"), parcels.rows[0]
    if names is None and first.kind == "series" and first.path.is_file():
        names = read_series(first.path, parcels.count, None, first.variable or None, index).names
    return Regions(parcels.count or len(parcels.kept), parcels.kept, names, index)


def _geography(plan: Plan, study: Study, name: str, parcels: Parcels, options: StructureOptions) -> dict[str, Any]:
    """The kept parcels' centroids, areas and sizes."""
    known, blank = parcels.attributes(), {"", *study.config.scores.unassigned_networks}
    areas = {}
    for column in {"network"} & known.keys() if options.areas is None else map(str.casefold, options.areas):
        if column not in known:
            raise InputError(f"areas: the parcels have no column {column!r}. {suggest(column, known)}")
        areas[column] = ["" if area is None or str(area) in blank else str(area) for area in known[column]]
    sized_by, sizes = "parcels", np.ones(len(parcels.kept))
    if areas and (measure := next((column for column in ("volume", "size") if column in known), None)):
        texts = ["" if size is None else str(size) for size in known[measure]]
        given = to_numbers(texts, "\t", lambda row: f"the {measure} of parcel {parcels.kept[row] + 1}")
        if (given > 0).all():
            sized_by, sizes = measure, given
        else:
            plan.notices.append(f"structure: some parcels of {name!r} have no {measure}, so overlap counts parcels.")
    xyz = [known[axis] for axis in "xyz"] if "x" in known else None
    return {"xyz": xyz, "areas": areas, "sizes": sizes.tolist(), "sized_by": sized_by}
