"""The jobs that compare estimators: agreement of their edges, and system identifiability."""

from collections import defaultdict
from itertools import combinations

from fcverse.core.errors import InputError, suggest
from fcverse.pipeline.pipeline import Matrices, Pipeline
from fcverse.pipeline.plan import Plan
from fcverse.study.study import Study


def plan_agreement(plan: Plan, study: Study, pipeline: Pipeline | None) -> None:
    if study.multiverse and len(study.multiverse.axes.estimator) < 2 and pipeline:
        raise InputError("it compares estimators, and grid.estimator has only one. Add another.")
    for siblings in _siblings(pipeline):
        for first, second in combinations(siblings.values(), 2):
            other = second.estimator.name
            job = plan.add("agreement", [*first.levels, other], {}, {"first": first.fc, "second": second.fc})
            plan.tabulated.append((first.place | {"other_estimator": other}, job))


def plan_identifiability(plan: Plan, study: Study, pipeline: Pipeline | None) -> None:
    pairs = study.config.identifiability.rank_control if study.config.identifiability else []
    estimators = study.config.grid.estimator if study.config.grid else []
    if unknown := [name for pair in pairs for name in pair if name not in estimators]:
        raise InputError(
            *(f"rank_control: {name!r} is not in grid.estimator. {suggest(name, estimators)}" for name in unknown)
        )
    if pipeline is None:
        return
    for siblings in _siblings(pipeline):
        tuned = {}
        for name, cell in siblings.items():
            tuned[name] = plan.add("communities", cell.levels, pipeline.scoring(cell), {"fc": cell.fc})
            plan.tabulated.append((cell.place, tuned[name]))
        for values, ranks in dict.fromkeys(pairs):
            cell = siblings[values]
            needs = {"values": cell.fc, "ranks": siblings[ranks].fc, "communities": tuned[values]}
            job = plan.add("rank_control", [*cell.levels, ranks], pipeline.scoring(cell), needs)
            plan.tabulated.append((cell.place | {"ranks_from": ranks}, job))


def _siblings(pipeline: Pipeline | None) -> list[dict[str, Matrices]]:
    """The FC cells that differ only in their estimator."""
    groups = defaultdict[tuple[str, ...], dict[str, Matrices]](dict)
    for cell in pipeline.matrices if pipeline else ():
        groups[tuple(cell.levels[:3])][cell.estimator.name] = cell
    return list(groups.values())
