"""Tells a run's jobs where its plan is. Each parses the Snakefile again, and must not plan for itself."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fcverse.core.atomic import write_bytes
from fcverse.core.errors import InputError
from fcverse.engine.jobs import digest


def hand_over_plan(workflow: Any, config: Mapping[str, Any], plan_file: Path) -> None:
    """By a variable, which names this very run even after another has begun, and by a file for jobs that get none."""
    variable = _variable(config)
    os.environ[variable] = str(plan_file)
    workflow.register_envvars(variable, *({"FCVERSE_CACHE"} & os.environ.keys()))
    write_bytes(_pointer(variable), os.fsencode(plan_file))


def find_plan(config: Mapping[str, Any]) -> Path:
    variable = _variable(config)
    named = os.environ.get(variable)
    if named is None and _pointer(variable).is_file():
        named = os.fsdecode(_pointer(variable).read_bytes())
    if named is None or not Path(named).is_file():
        raise InputError(
            f"this job finds no plan of its run in {Path.cwd()}. Either a later run has taken over, or the machine "
            "does not share that folder with the one that started the run."
        )
    return Path(named)


def _variable(config: Mapping[str, Any]) -> str:
    return f"FCVERSE_PLAN_{digest(str(config.get('name')))}"


def _pointer(variable: str) -> Path:
    return Path(".snakemake") / "fcverse-plans" / variable
