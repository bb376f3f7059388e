"""The job of the report."""

from dataclasses import dataclass
from typing import Any

from fcverse import __version__
from fcverse.engine.jobs import Cost, Stage
from fcverse.pipeline.pipeline import Pipeline
from fcverse.pipeline.plan import Cell, Plan
from fcverse.report.page import static_digest
from fcverse.results.gather import CELL_STAGES
from fcverse.study.study import Study


@dataclass(frozen=True)
class ReportSpec:
    about: dict[str, Any]
    cells: list[Cell]
    others: list[str]
    """The jobs, other than cells, that give rows to the tables."""
    static: str


def _cost(spec: ReportSpec, _: object) -> Cost:
    return Cost(0.3 + len(spec.cells) * 1e-3, len(spec.cells) * 0.03, 0.2 + len(spec.cells) * 1e-3)


REPORT = Stage("report", _cost, gathers=True)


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
    others = dict.fromkeys(name for _, name in plan.tabulated if plan.jobs[name].stage not in CELL_STAGES)
    plan.add(REPORT, [], ReportSpec(about, plan.cells, list(others), static_digest()), plan.named("tables"))
