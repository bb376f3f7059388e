"""The jobs of the `prediction:` section."""

from pathlib import Path
from typing import Any

from fcverse.analyses.prediction.options import MotionOnly, PredictionOptions
from fcverse.core.errors import InputError, suggest
from fcverse.core.problems import Problems
from fcverse.engine.plans import Job, result_path
from fcverse.pipeline.pipeline import Matrices, Pipeline
from fcverse.pipeline.plan import Plan, slug
from fcverse.study.study import Study
from fcverse.study.variables import Column, variable

_MAIN = ("permutations", "threshold", "validation", "adjust", "consensus")


def plan_prediction(plan: Plan, study: Study, pipeline: Pipeline | None) -> None:
    """Without a pipeline, as when the rest of the study has problems, the section is only checked."""
    options = study.config.prediction
    assert options is not None
    if study.multiverse is None:
        if not (study.config.scans or study.config.simulate):
            raise InputError("there are no scans to predict from. Add `scans`, `parcellations` and `grid`.")
        return
    outcomes = _check(study, options)
    if pipeline is None:
        return
    settings = study.config.section("prediction")
    common = {"seed": study.config.seed, "dof_tolerance": study.config.scores.dof_tolerance}
    common |= {key: settings[key] for key in _MAIN}
    stored = _stored_files(study, options, pipeline, plan)
    sheets: dict[tuple[str, str], Any] = {}
    cells = []
    for cell in pipeline.matrices:
        if (source := (cell.parcellation, cell.cleaning.variant)) not in sheets:
            sheets[source] = plan.share(study.multiverse.variables.sheet(pipeline.rows(*source), outcomes=outcomes))
        spec = {"sheet": sheets[source], "options": common}
        further = {"options": common | {key: settings[key] for key in ("low_motion", "networks")}}
        further["options"]["unassigned"] = study.config.scores.unassigned_networks
        further["parcels"] = pipeline.scoring(cell)["parcels"]
        jobs = [_predict(plan, "prediction", cell, spec | further, cell.signals, cell.fc)]
        cells.append((cell.place, jobs[0]))
        if options.stored_models:
            path = stored.get(tuple(cell.levels))
            spec_of_model = spec | {"model": path, "same_people": options.same_ids_same_people}
            jobs.append(
                plan.add("stored_prediction", cell.levels, spec_of_model, {"fc": cell.fc}, files=[path] if path else [])
            )
        if options.motion_only and cell.parcellation in options.motion_only.atlases:
            signals, fc = _motion_only(plan, study, options.motion_only, cell)
            jobs.append(_predict(plan, "motion_only_prediction", cell, spec, signals, fc))
        plan.tabulated += [(cell.place, job) for job in jobs]
    spec = {"cells": plan.share([[place, job.name] for place, job in cells])}
    tests = plan.add("prediction_tests", [], spec, {job.name: job for _, job in cells}, gathers=True)
    plan.tabulated.append(({"metric": "edges"}, tests))


def _check(study: Study, options: PredictionOptions) -> dict[str, Column]:
    """The outcomes, once everything that the section asks of the study has been checked."""
    multiverse, problems, outcomes = study.multiverse, Problems(), {}
    assert multiverse is not None
    for name in options.outcomes:
        with problems.caught("outcomes: "):
            outcomes[name] = variable(multiverse.cohort, study.config, name, numeric=True)
    if options.low_motion is not None and not multiverse.variables.motion:
        problems.add("low_motion: the study has no motion measure. Name one with `motion`.")
    parcellations = multiverse.parcellations
    if options.networks and parcellations and not any("network" in parcels.table for parcels in parcellations.values()):
        problems.add("networks: no parcellation has a `network` column. Add one to a parcel table.")
    if families := multiverse.variables.groups.get("family"):
        seen: dict[str, Any] = {}
        for subject, family in zip(multiverse.cohort.scans.text("subject"), families, strict=True):
            if seen.setdefault(subject, family) != family:
                problems.add(f"subject {subject} is in different families in different scans. Give all of them one.")
    if control := options.motion_only:
        for name in control.atlases:
            if name not in multiverse.axes.parcellation:
                problems.add(
                    f"motion_only.atlases: {name!r} is not in the grid. {suggest(name, multiverse.axes.parcellation)}"
                )
            elif name in parcellations:
                rows = parcellations[name].rows
                if lacking := [row.id for row in rows if not row.recording.keys() & {"confounds_path", "motion_path"}]:
                    problems.add(
                        f"motion_only: {len(lacking)} scans, such as {lacking[0]}, have no motion parameters. "
                        "Add confounds_path or motion_path."
                    )
        for path in map(study.files.locate, [control.volume, *control.atlases.values()]):
            if not path.is_file():
                problems.add(f"motion_only: {path} is not a file.")
    problems.raise_any()
    return outcomes


def _predict(plan: Plan, stage: str, cell: Matrices, spec: dict[str, Any], signals: Job, fc: Job) -> Job:
    entry = cell.estimator.entry
    hints: dict[str, Any] = {"outcomes": len(plan.shared(spec["sheet"])["outcomes"])}
    if not entry.fit:
        return plan.add(stage, cell.levels, spec, {"fc": fc}, hints=hints)
    needs, hints["estimator"] = {"fc": fc, "signals": signals}, cell.fc.spec["estimator"]
    return plan.add(stage, cell.levels, spec, needs, functions=[entry.function, entry.fit], hints=hints)


def _stored_files(
    study: Study, options: PredictionOptions, pipeline: Pipeline, plan: Plan
) -> dict[tuple[str, ...], str]:
    """For each cell that the other study has too, the result that holds its models."""
    if not options.stored_models:
        return {}
    folder = study.files.locate(options.stored_models)
    if folder == plan.root.resolve():
        raise InputError("stored_models: that is this study's own folder. Name another study's.")
    paths = {
        tuple(cell.levels): result_path(folder, "/".join(["prediction", *map(slug, cell.levels)]))
        for cell in pipeline.matrices
    }
    found = {levels: str(path) for levels, path in paths.items() if path.is_file()}
    if not found:
        raise InputError(
            f"stored_models: {folder} has no model for any cell of this study; the first would be "
            f"{next(iter(paths.values())).relative_to(folder)}. "
            "Run that study with `prediction` and the same level names."
        )
    return found


def _motion_only(plan: Plan, study: Study, control: MotionOnly, cell: Matrices) -> tuple[Job, Job]:
    """The cell's signals and FC jobs, on simulated series. Tissue signals are real, so are not regressed."""
    assert study.multiverse is not None
    parcels = study.multiverse.parcellations[cell.parcellation]
    files: list[Path] = [study.files.locate(path) for path in (control.volume, control.atlases[cell.parcellation])]
    spec = {"volume": str(files[0]), "atlas": str(files[1]), "realign": control.realign, "count": parcels.count}
    spec |= {"labels": plan.share(parcels.texts("index")), "kept": plan.share(parcels.kept)}
    needs = {role: plan.need(cell.signals, role) for role in ("series", "motion")}
    series = plan.add("motion_only_series", [cell.parcellation], spec, needs, files=list(map(str, files)))

    levels = [f"{cell.parcellation}:motion_only", *cell.levels[1:]]
    denoise = cell.signals.spec["denoise"]
    denoise = denoise | {
        "columns": [],
        "confounds": [name for name in denoise["confounds"] if name.startswith("motion")],
    }
    spec, needs = cell.signals.spec | {"denoise": denoise}, dict.fromkeys(needs, series)
    signals = plan.add("signals", levels[:3], spec, needs, functions=[cell.band.entry.function], size=cell.signals.size)
    entry = cell.estimator.entry
    return signals, plan.add("fc", levels, cell.fc.spec, {"signals": signals}, functions=[entry.function, entry.fit])
