"""The jobs of the `prediction:` section."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fcverse.analyses.prediction.options import MotionOnly, PredictionOptions
from fcverse.core.errors import InputError, suggest
from fcverse.core.problems import Problems
from fcverse.engine.jobs import Cost, Job, Size, Stage, result_path, slug
from fcverse.pipeline.fc import FC, Estimation, FcSpec, estimating_seconds
from fcverse.pipeline.pipeline import FcCell, Pipeline
from fcverse.pipeline.plan import Placed, Plan
from fcverse.pipeline.sheets import Columns, Sheet, select
from fcverse.pipeline.signals import SIGNALS, SignalsSpec, cleaning_needs
from fcverse.study.axes import before, through
from fcverse.study.study import Study
from fcverse.study.variables import Column, variable

_MAIN = ("permutations", "threshold", "validation", "adjust", "consensus")


@dataclass(frozen=True)
class PredictionSpec:
    sheet: Sheet
    outcomes: Columns
    options: dict[str, Any]
    estimator: Estimation
    parcels: dict[str, list[Any]] = field(default_factory=dict)
    model: Path | None = None
    same_people: bool = True


@dataclass(frozen=True)
class ContrastsSpec:
    cells: list[Placed]


@dataclass(frozen=True)
class StillHeadSpec:
    volume: Path
    atlas: Path
    realign: bool
    count: int | None
    labels: list[str] | None
    kept: list[int]


def _cost(spec: PredictionSpec, size: Size) -> Cost:
    seconds = len(spec.outcomes) * size.scans * size.edges * (20 + spec.options["permutations"]) * 2e-9
    refitting = 1.5 * size.scans * estimating_seconds(spec.estimator, size) if spec.estimator.fit else 0
    return Cost(0.2 + seconds + refitting, size.scans * size.edges * 4e-5, 0.3)


PREDICTION = Stage("prediction", _cost)
MOTION_ONLY_PREDICTION = Stage("motion_only_prediction", _cost)
STORED_PREDICTION = Stage[PredictionSpec](
    "stored_prediction", lambda _, size: Cost(size.scans * size.edges * 1e-7, size.scans * size.edges * 2e-5, 0.1)
)
MOTION_ONLY_SERIES = Stage[StillHeadSpec](
    "motion_only_series", lambda _, size: Cost(size.scans * size.frames * 0.012, 200, size.scans * size.values * 8e-6)
)
PREDICTION_TESTS = Stage[ContrastsSpec]("prediction_tests", lambda _, size: Cost(size.needs * 0.02), gathers=True)


def plan_prediction(options: PredictionOptions, study: Study, plan: Plan, pipeline: Pipeline | None) -> None:
    """Without a pipeline, as when the rest of the study has problems, the section is only checked."""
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
    further = common | {key: settings[key] for key in ("low_motion", "networks")}
    further["unassigned"] = study.config.scores.unassigned_networks
    cells = []
    for cell in pipeline.fc_cells:
        scoring, levels = pipeline.scoring(*cell.source), tuple(cell.levels.values())
        columns = select(outcomes, pipeline.rows(*cell.source))
        spec = PredictionSpec(scoring.sheet, columns, common, Estimation.of(cell.estimator))
        whole = replace(spec, options=further, parcels=scoring.parcels)
        jobs = [_predict(plan, PREDICTION, cell, whole, cell.signals, cell.fc)]
        cells.append(Placed(cell.place, jobs[0].name))
        if options.stored_models:
            applied = replace(spec, model=stored.get(levels), same_people=options.same_ids_same_people)
            jobs.append(plan.add(STORED_PREDICTION, levels, applied, {"fc": cell.fc}))
        if options.motion_only and cell.source[0] in options.motion_only.atlases:
            signals, fc = _motion_only(plan, study, options.motion_only, cell)
            jobs.append(_predict(plan, MOTION_ONLY_PREDICTION, cell, spec, signals, fc))
        for job in jobs:
            plan.tabulate(cell.place, job)
    tests = plan.add(PREDICTION_TESTS, [], ContrastsSpec(cells), plan.named(*(one.job for one in cells)))
    plan.tabulate({"metric": "edges"}, tests)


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


def _predict(
    plan: Plan, stage: Stage[PredictionSpec], cell: FcCell, spec: PredictionSpec, signals: Job, fc: Job
) -> Job:
    needs = {"fc": fc} | (cleaning_needs(signals, plan.jobs) if spec.estimator.fit else {})
    return plan.add(stage, cell.levels.values(), spec, needs, size=fc.size)


def _stored_files(
    study: Study, options: PredictionOptions, pipeline: Pipeline, plan: Plan
) -> dict[tuple[str, ...], Path]:
    """For each cell that the other study has too, the result that holds its models."""
    if not options.stored_models:
        return {}
    folder = study.files.locate(options.stored_models)
    if folder == plan.root.resolve():
        raise InputError("stored_models: that is this study's own folder. Name another study's.")
    paths = {
        tuple(cell.levels.values()): result_path(folder, "/".join(["prediction", *map(slug, cell.levels.values())]))
        for cell in pipeline.fc_cells
    }
    found = {levels: path for levels, path in paths.items() if path.is_file()}
    if not found:
        raise InputError(
            f"stored_models: {folder} has no model for any cell of this study; the first would be "
            f"{next(iter(paths.values())).relative_to(folder)}. "
            "Run that study with `prediction` and the same level names."
        )
    return found


def _motion_only(plan: Plan, study: Study, control: MotionOnly, cell: FcCell) -> tuple[Job, Job]:
    """The cell's signals and FC jobs, on simulated series. Tissue signals are real, so are not regressed."""
    assert study.multiverse is not None
    name = cell.levels["parcellation"]
    parcels = study.multiverse.parcellations[name]
    volume, atlas = (study.files.locate(path) for path in (control.volume, control.atlases[name]))
    head = StillHeadSpec(volume, atlas, control.realign, parcels.count, parcels.texts("index"), parcels.kept)
    needs = {role: plan.need(cell.signals, role) for role in ("series", "motion")}
    series = plan.add(MOTION_ONLY_SERIES, [name], head, needs)

    place, real = cell.levels | {"parcellation": f"{name}:motion_only"}, plan.spec(cell.signals, SignalsSpec)
    confounds = [name for name in real.denoise["confounds"] if name.startswith("motion")]
    spec = replace(real, denoise=real.denoise | {"columns": [], "confounds": confounds})
    levels, size = before(place, "estimator").values(), cell.signals.size
    signals = plan.add(SIGNALS, levels, spec, dict.fromkeys(needs, series), size=size)
    estimating, levels = plan.spec(cell.fc, FcSpec), through(place, "estimator").values()
    return signals, plan.add(FC, levels, estimating, cleaning_needs(signals, plan.jobs), size=size)
