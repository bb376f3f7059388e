"""The jobs of the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fcverse.analyses.verdict.options import VerdictOptions
from fcverse.core.errors import InputError, suggest
from fcverse.engine.jobs import Cost, Job, Size, Stage
from fcverse.pipeline.pipeline import Pipeline
from fcverse.pipeline.plan import Cell, Plan
from fcverse.pipeline.signals import SignalsSpec
from fcverse.study.study import Study


@dataclass(frozen=True)
class Compared:
    cells: list[Cell]
    noise: list[str]
    """The FC jobs of phase-randomised series."""


@dataclass(frozen=True)
class VerdictSpec:
    compared: Compared
    control: Compared
    metrics: dict[str, str]
    options: VerdictOptions
    task: str | None
    min_acquisition_share: float
    seed: int


def _cost(_: object, size: Size) -> Cost:
    cells = size.needs / 2
    seconds = cells * (0.03 + size.scans**2 * 1e-7 + cells * 3e-6)
    return Cost(seconds, cells * 0.15 + size.scans * 0.02 + size.scans**2 * 2.4e-5, cells * 0.01)


VERDICT = Stage[VerdictSpec]("verdict", _cost, gathers=True)
LEVEL_TESTS = Stage[Compared](
    "level_tests", lambda _, size: Cost(2 + size.needs * 1e-3, size.needs * 0.06), gathers=True
)


def plan_verdict(options: VerdictOptions, study: Study, plan: Plan, pipeline: Pipeline | None) -> None:
    if study.multiverse is None:
        return
    scores = study.config.scores
    metrics = {metric.name: level for level, members in study.multiverse.axes.metric.items() for metric in members}
    metrics["edges"] = "edges"
    if options.metric and options.metric not in metrics:
        raise InputError(f"metric: {options.metric!r} is not in the grid. {suggest(options.metric, metrics)}")
    if pipeline is None:
        return
    if options.max_qcfc and not study.multiverse.variables.motion:
        raise InputError("max_qcfc needs a measure of motion. Name one with `motion:`, or remove the limit.")
    quick = [model for model in scores.icc_models if not model.startswith("lmm")]
    options = options.model_copy(update={"icc_model": options.icc_model or [*quick, "icc1"][0]})
    control = [_noise_control(pipeline)] if options.noise_control else []
    compared, seed = _compared(plan, plan.cells), study.config.seed
    spec = VerdictSpec(
        compared, _compared(plan, control), metrics, options, scores.task, scores.min_acquisition_share, seed
    )
    plan.tabulate({}, plan.add(VERDICT, [], spec, _needs(plan, plan.cells + control)))
    if len(plan.cells) > 1:
        plan.tabulate({}, plan.add(LEVEL_TESTS, [], compared, plan.named(*(cell.job for cell in plan.cells))))


def _noise_control(pipeline: Pipeline) -> Cell:
    """The first FC cell with random phases, under that cell's own place. Pearson, being seldom skipped, goes first."""
    twin = min(pipeline.fc_cells, key=lambda cell: cell.estimator.entry.name != "pearson")
    name, taken = "noise_control", {cleaning.name.casefold() for cleaning in pipeline.multiverse.axes.denoise}
    while name in taken:
        name += "_"
    strategy = replace(twin.cleaning.strategy, options=twin.cleaning.strategy.options | {"randomise_phase": True})
    noise = pipeline.fc_cell(twin.levels | {"denoise": name}, replace(twin.cleaning, name=name, strategy=strategy))
    return Cell(twin.place, pipeline.edge_scores(noise).name, noise.fc.name, noise.fc.name)


def _compared(plan: Plan, cells: Sequence[Cell]) -> Compared:
    cleaned = {fc: plan.spec(plan.need(plan.jobs[fc], "signals"), SignalsSpec) for fc in {cell.fc for cell in cells}}
    return Compared(list(cells), sorted(fc for fc, spec in cleaned.items() if spec.denoise["randomise_phase"]))


def _needs(plan: Plan, cells: Sequence[Cell]) -> dict[str, Job]:
    return plan.named(*(name for cell in cells for name in (cell.job, cell.values)))
