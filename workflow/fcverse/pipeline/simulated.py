"""The stage that writes a simulated cohort."""

from dataclasses import dataclass

from fcverse.engine.jobs import Cost, Job, Size, Stage
from fcverse.pipeline.plan import Plan
from fcverse.study.config import Simulation

FOLDER = "simulated"


@dataclass(frozen=True)
class SimulatedSpec:
    recipe: Simulation


def _cost(_: SimulatedSpec, size: Size) -> Cost:
    seconds, disk = size.frames * 2e-5 + size.values * 1e-7, size.frames * 4e-4 + size.values * 4e-6
    return Cost(size.scans * seconds, 20, size.scans * disk)


SIMULATED = Stage("simulated", _cost)


def plan_simulated(plan: Plan, recipe: Simulation) -> Job:
    plan.contents.generated = plan.root.absolute() / FOLDER
    size = Size(recipe.subjects * recipe.sessions * recipe.runs, recipe.frames, recipe.parcels)
    return plan.add(SIMULATED, ["cohort"], SimulatedSpec(recipe), size=size)
