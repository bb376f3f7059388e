"""The jobs of the verdict and of the user's hypothesis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fcverse.analyses.hypothesis.variables import hypothesis_variables
from fcverse.core.errors import InputError, suggest
from fcverse.engine.plans import Job
from fcverse.pipeline.pipeline import Pipeline
from fcverse.pipeline.plan import Cell, Plan
from fcverse.study.study import Study


def plan_verdict(plan: Plan, study: Study, pipeline: Pipeline | None) -> None:
    if study.multiverse is None:
        return
    config = study.config
    metrics = {metric.name: level for level, members in study.multiverse.axes.metric.items() for metric in members}
    metrics["edges"] = "edges"
    if config.verdict.metric and config.verdict.metric not in metrics:
        raise InputError(
            f"metric: {config.verdict.metric!r} is not in the grid. {suggest(config.verdict.metric, metrics)}"
        )
    if pipeline is None:
        return
    if config.verdict.max_qcfc and not study.multiverse.variables.motion:
        raise InputError("max_qcfc needs a measure of motion. Name one with `motion:`, or remove the limit.")
    quick = [model for model in config.scores.icc_models if not model.startswith("lmm")]
    options = config.section("verdict") | {"icc_model": config.verdict.icc_model or [*quick, "icc1"][0]}
    needs: dict[str, Job] = {}
    control = [_noise_control(pipeline)] if config.verdict.noise_control else []
    spec = {
        "cells": plan.share(_listed(pipeline, plan.cells, needs)),
        "control": _listed(pipeline, control, needs),
        "metrics": metrics,
        "options": options,
        "task": config.scores.task,
        "min_acquisition_share": config.scores.min_acquisition_share,
        "seed": config.seed,
    }
    plan.tabulated.append(({}, plan.add("verdict", [], spec, needs, gathers=True)))


def plan_hypothesis(plan: Plan, study: Study, pipeline: Pipeline | None) -> None:
    config, multiverse = study.config, study.multiverse
    if multiverse is None:
        return
    metrics = {one.name: level for level, members in multiverse.axes.metric.items() for one in members if not one.nodal}
    if not metrics:
        raise InputError("it tests global graph metrics, and the grid has none. Add `filter:` and `metric: [global]`.")
    variables = hypothesis_variables(config, multiverse)
    if pipeline is None:
        return
    needs: dict[str, Job] = {}
    cells = _listed(pipeline, [cell for cell in plan.cells if cell.place["metric"] in metrics.values()], needs)
    sources = {(one.parcellation, one.cleaning.variant) for one in pipeline.matrices}
    sheets = {
        source: multiverse.variables.sheet(pipeline.rows(*source), tested=variables.tested, fixed=variables.covariates)
        for source in sorted(sources)
    }
    place = {source: number for number, source in enumerate(sheets)}
    spec = {
        "cells": plan.share(cells),
        "metrics": metrics,
        "sheets": plan.share(list(sheets.values())),
        "sheet_of": plan.share({m.fc.name: place[m.parcellation, m.cleaning.variant] for m in pipeline.matrices}),
        "options": config.section("hypothesis") | {"contrast": variables.contrast},
        "max_loss": config.verdict.max_loss,
        "seed": config.seed,
    }
    plan.tabulated.append(({}, plan.add("hypothesis", [], spec, needs, gathers=True)))


def _noise_control(pipeline: Pipeline) -> Cell:
    """The first FC cell with random phases, under that cell's own place. Pearson, being seldom skipped, goes first."""
    twin = min(pipeline.matrices, key=lambda cell: cell.estimator.entry.name != "pearson")
    name, taken = "noise_control", {cleaning.name.casefold() for cleaning in pipeline.multiverse.axes.denoise}
    while name in taken:
        name += "_"
    strategy = replace(twin.cleaning.strategy, options=twin.cleaning.strategy.options | {"randomise_phase": True})
    noise = pipeline.fc(
        twin.parcellation, replace(twin.cleaning, name=name, strategy=strategy), twin.band, twin.estimator
    )
    return Cell(twin.place, pipeline.edge_scores(noise), "")


def _listed(pipeline: Pipeline, cells: Sequence[Cell], needs: dict[str, Job]) -> list[dict[str, Any]]:
    """The cells as `fcverse.analyses.verdict.stored` reads them. Their jobs are added to `needs`."""
    plan, listed = pipeline.plan, []
    for cell in cells:
        values = plan.need(cell.job, "fc" if cell.place["metric"] == "edges" else "metrics")
        fc = plan.need(values, "fc") if "fc" in values.needs else values
        noise = plan.need(fc, "signals").spec["denoise"]["randomise_phase"]
        needs |= {cell.job.name: cell.job, values.name: values}
        jobs = {"job": cell.job.name, "values": values.name, "fc": fc.name}
        listed.append({"id": cell.id, "place": cell.place, "noise": noise, **jobs})
    return listed
