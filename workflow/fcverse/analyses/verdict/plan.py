"""The jobs of the verdict.

One job settles the scans on which pipelines are compared. A job for each FC cell then scores that cell and its graphs
on those scans, so the work spreads over cores. A last job ranks them and recommends.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

from fcverse.analyses.verdict.options import VerdictOptions
from fcverse.core.errors import InputError, suggest
from fcverse.engine.jobs import Cost, Job, Size, Stage
from fcverse.methods.ranking.criteria import CRITERIA
from fcverse.methods.scores.options import IccModel
from fcverse.methods.signals.lengths import LENGTHS
from fcverse.pipeline.pipeline import FcCell, Pipeline
from fcverse.pipeline.plan import Cell, Plan
from fcverse.pipeline.signals import SignalsSpec
from fcverse.study.study import Study


@dataclass(frozen=True)
class SharedSampleSpec:
    cells: list[Cell]
    max_loss: float


@dataclass(frozen=True)
class ContendersSpec:
    cells: list[Cell]
    """The distinct cells of one FC result, with its edges first."""
    icc_model: IccModel | None
    resamples: int
    sample_edges: int
    nodal: int
    """The nodal metrics among them, for the cost."""


@dataclass(frozen=True)
class VerdictSpec:
    cells: list[Cell]
    noise: list[str]
    """The FC jobs of phase-randomised series."""
    metrics: dict[str, str]
    """Each metric's level of that axis, in the order of the grid, with `edges` last."""
    nodal: list[str]
    control: Cell | None
    options: VerdictOptions


@dataclass(frozen=True)
class LevelTestsSpec:
    cells: list[Cell]
    nodal: list[str]


def _contenders_cost(spec: ContendersSpec, size: Size) -> Cost:
    per_feature, per_scan = (sum(c.cost for c in CRITERIA.values() if c.per_metric == kind) for kind in (True, False))
    features = min(size.edges, spec.sample_edges) + 7 * len(spec.cells) + spec.nodal * size.parcels
    seconds = spec.resamples * 1e-9 * (features * per_feature + len(spec.cells) * size.scans * per_scan)
    seconds += 0.05 + size.scans * size.edges * 5e-8 + len(spec.cells) * (0.005 + size.scans**2 * 5e-8)
    memory = 100 + min(size.scans * size.edges * 2e-5, 350) + size.edges * 3e-4 + size.scans**2 * 4e-5
    return Cost(seconds, memory, (7 * len(spec.cells) + spec.nodal) * spec.resamples * 1.6e-5)


def _verdict_cost(spec: VerdictSpec, _: Size) -> Cost:
    cells, metrics = len(spec.cells), len(spec.metrics)
    return Cost(0.1 * metrics + cells * (5e-3 + cells * 3e-7), 50 + cells * 0.06, cells * 5e-3)


SHARED_SAMPLE = Stage[SharedSampleSpec]("shared_sample", lambda _, size: Cost(0.05 + size.needs * 1e-3), gathers=True)
CONTENDERS = Stage("contenders", _contenders_cost, gathers=True)
VERDICT = Stage("verdict", _verdict_cost, gathers=True)
LEVEL_TESTS = Stage[LevelTestsSpec](
    "level_tests", lambda _, size: Cost(2 + size.needs * 2e-3, size.needs * 0.03), gathers=True
)


def plan_verdict(options: VerdictOptions, study: Study, plan: Plan, pipeline: Pipeline | None) -> None:
    if study.multiverse is None:
        return
    levels = study.multiverse.axes.metric
    metrics = {metric.name: level for level, members in levels.items() for metric in members} | {"edges": "edges"}
    if options.metric and options.metric not in metrics:
        raise InputError(f"metric: {options.metric!r} is not in the grid. {suggest(options.metric, metrics)}")
    if pipeline is None:
        return
    if options.max_qcfc and not study.multiverse.variables.motion:
        raise InputError("max_qcfc needs a measure of motion. Name one with `motion:`, or remove the limit.")
    nodal = {level: [metric.name for metric in members if metric.nodal] for level, members in levels.items()}
    every_nodal, cells = [name for names in nodal.values() for name in names], _competing(plan.cells, pipeline)
    scored = plan.named(*(cell.job for cell in cells))
    sample = plan.add(SHARED_SAMPLE, [], SharedSampleSpec(cells, options.max_loss), scored)

    def contenders(fc_cell: FcCell, own: list[Cell]) -> Job:
        count = sum(len(nodal.get(cell.place["metric"], ())) for cell in own)
        spec = ContendersSpec(own, options.icc_model, options.resamples, options.sample_edges, count)
        needs = {"sample": sample} | plan.named(*(name for cell in own for name in (cell.job, cell.values)))
        return plan.add(CONTENDERS, fc_cell.levels.values(), spec, needs, size=fc_cell.fc.size)

    by_fc = defaultdict[str, list[Cell]](list)
    for cell in cells:
        if not cell.same_as:
            by_fc[cell.fc].append(cell)
    distinct = [one for one in pipeline.fc_cells if any(cell.place == one.place for cell in by_fc[one.fc.name][:1])]
    needs = {one.fc.name: contenders(one, by_fc[one.fc.name]) for one in distinct}
    control = None
    if options.noise_control:
        twin = min(distinct, key=lambda cell: cell.estimator.entry.name != "pearson")
        noise = _with_random_phases(twin, pipeline)
        control = Cell(twin.place, pipeline.edge_scores(noise).name, noise.fc.name, noise.fc.name)
        needs |= {"control": contenders(noise, [control])} | plan.named(control.job)
    randomised = [one.fc.name for one in distinct if plan.spec(one.signals, SignalsSpec).denoise.randomise_phase]
    spec = VerdictSpec(cells, randomised, metrics, every_nodal, control, options)
    # A pick's own rows of icc.tsv and qcfc.tsv are read from the jobs that scored it.
    plan.tabulate({}, plan.add(VERDICT, [], spec, needs | scored))
    if len(plan.cells) > 1:
        every = plan.named(*(cell.job for cell in plan.cells))
        plan.tabulate({}, plan.add(LEVEL_TESTS, [], LevelTestsSpec(plan.cells, every_nodal), every))


def _competing(cells: list[Cell], pipeline: Pipeline) -> list[Cell]:
    """Nobody would choose to use less of their scans, so pipelines are compared at the longest length."""
    if "length" not in cells[0].place:
        return cells
    axes = pipeline.multiverse.axes
    minutes = {
        one.levels["length"]: axes.level(LENGTHS, one.levels).options.get("minutes") for one in pipeline.fc_cells
    }
    longest = max(minutes, key=lambda level: minutes[level] or math.inf)
    return [cell for cell in cells if cell.place["length"] == longest]


def _with_random_phases(twin: FcCell, pipeline: Pipeline) -> FcCell:
    name, taken = "noise_control", {cleaning.name.casefold() for cleaning in pipeline.multiverse.axes.denoise}
    while name in taken:
        name += "_"
    strategy = replace(twin.cleaning.strategy, options=twin.cleaning.strategy.options | {"randomise_phase": True})
    return pipeline.fc_cell(twin.levels | {"denoise": name}, replace(twin.cleaning, name=name, strategy=strategy))
