"""The job of the report."""

from fcverse import __version__
from fcverse.pipeline.pipeline import Pipeline
from fcverse.pipeline.plan import Plan
from fcverse.report.page import static_digest
from fcverse.results.gather import CELL_STAGES
from fcverse.results.plan import shared_cells
from fcverse.study.study import Study


def plan_report(plan: Plan, study: Study, pipeline: Pipeline | None) -> None:
    """The cells that it opens are not among its needs: the key of the tables already covers them."""
    levels = pipeline.multiverse.axes.metric if pipeline else {}
    metrics = [(metric, level) for level, members in levels.items() for metric in members]
    about = {
        "name": study.config.name,
        "version": __version__,
        "simulated": study.config.simulate is not None,
        "rerun": study.rerun,
        "metrics": {metric.name: level for metric, level in metrics} | {"edges": "edges"},
        "nodal": [metric.name for metric, _ in metrics if metric.nodal],
    }
    others = dict.fromkeys(job.name for _, job in plan.tabulated if job.stage not in CELL_STAGES)
    spec = {"about": about, "cells": shared_cells(plan), "others": plan.share(list(others)), "static": static_digest()}
    plan.add("report", [], spec, {"tables": plan.jobs["tables"]}, hints={"cells": len(plan.cells)}, gathers=True)
