"""The job of the report."""

from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from fcverse import __version__
from fcverse.engine.jobs import Cost, Stage
from fcverse.pipeline.plan import Plan
from fcverse.results.plan import CELL_STAGES
from fcverse.study.study import Study

STATIC = Path(__file__).parent / "static"


@dataclass(frozen=True)
class ReportSpec:
    name: str
    others: list[str]
    """The jobs, other than cells, that give rows to the tables."""
    made_with: str
    """A digest of the release and of `static/`, so that a change to either makes the report again."""
    cells: int
    rerun: list[str] = field(compare=False)


def _cost(spec: ReportSpec, _: object) -> Cost:
    return Cost(2 + spec.cells * 2e-3, 100 + spec.cells * 0.05, 1.2 + spec.cells * 6e-4)


REPORT = Stage("report", _cost, gathers=True)


def plan_report(plan: Plan, study: Study) -> None:
    """The cells that it opens are not among its needs: the key of the tables already covers them."""
    static = b"".join(file.read_bytes() for file in sorted(STATIC.iterdir()))
    others = dict.fromkeys(name for _, name in plan.tabulated if plan.jobs[name].stage not in CELL_STAGES)
    made_with = sha256(__version__.encode() + static).hexdigest()[:16]
    spec = ReportSpec(study.config.name, list(others), made_with, len(plan.cells), study.rerun)
    plan.add(REPORT, [], spec, plan.named("tables"))
