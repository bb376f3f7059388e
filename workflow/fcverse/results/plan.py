"""The jobs that sum up a study in tables. After a failure they run on the results that exist."""

from fcverse.pipeline.plan import Plan
from fcverse.study.study import Study


def plan_tables(plan: Plan, study: Study) -> None:
    cells = shared_cells(plan)
    if len(plan.cells) > 1:
        scored = {cell.job.name: cell.job for cell in plan.cells}
        plan.tabulated.append(({}, plan.add("level_tests", [], {"cells": cells}, scored, gathers=True)))
    spec = {"cells": cells, "sources": plan.share([[place, job.name] for place, job in plan.tabulated])}
    config = study.config.model_dump(mode="json")
    tables = [study.multiverse.cohort.scans, study.multiverse.cohort.participants] if study.multiverse else []
    for path in (table.path for table in tables if table and not study.config.simulate):
        plan.fingerprint(str(path))
    levels = study.multiverse.axes.resolved() if study.multiverse else {}
    seeds = {"resampling": study.config.seed} | (
        {"simulation": study.config.simulate.seed} if study.config.simulate else {}
    )
    about = {"config": config, "levels": levels, "seeds": seeds, "inputs": dict(sorted(plan.fingerprints.items()))}
    spec |= {"provenance": plan.share(about), "jobs": plan.share(list(plan.jobs))}
    plan.add("tables", [], spec, {job.name: job for _, job in plan.tabulated}, gathers=True)


def shared_cells(plan: Plan) -> dict[str, str]:
    """Every cell for a spec: `id`, `place`, `same_as` and the name of its scoring `job`."""
    cells = [{"id": cell.id, "place": cell.place, "same_as": cell.same_as, "job": cell.job.name} for cell in plan.cells]
    return plan.share(cells)
