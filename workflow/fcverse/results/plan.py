"""The job that sums up a study in tables. After a failure it runs on the results that exist."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fcverse.engine.jobs import Cost, Stage
from fcverse.pipeline.plan import Cell, Placed, Plan
from fcverse.study.study import Study


@dataclass(frozen=True)
class TablesSpec:
    cells: list[Cell]
    sources: list[Placed]
    provenance: dict[str, Any]
    tables: list[Path]
    """The user's scan and participants tables."""
    inputs: dict[str, str] = field(compare=False)
    """The digest of each of the user's files, by its path at the time."""


TABLES = Stage[TablesSpec](
    "tables", lambda _, size: Cost(size.needs * 2e-3, size.needs * 0.03, size.needs * 0.005), gathers=True
)


def plan_tables(plan: Plan, study: Study) -> None:
    """It needs every job, so that a run fails if any did."""
    config, multiverse = study.config, study.multiverse
    tables = [table.path for table in multiverse.cohort.tables] if multiverse and not config.simulate else []
    inputs = {str(path): plan.contents.key(path) for path in sorted([*plan.contents.keys, *tables])}
    seeds = {"resampling": config.seed} | ({"simulation": config.simulate.seed} if config.simulate else {})
    levels = multiverse.axes.resolved() if multiverse else {}
    about = {"config": config.model_dump(mode="json"), "levels": levels, "seeds": seeds}
    plan.add(TABLES, [], TablesSpec(plan.cells, plan.tabulated, about, tables, inputs), dict(plan.jobs))
