"""The study file that runs one cell alone."""

from collections.abc import Mapping
from typing import Any

from fcverse.analyses.sections import ANALYSES


def one_pipeline(settings: Mapping[str, Any], levels: Mapping[str, str]) -> dict[str, Any]:
    """What the user set, less other levels and further analyses."""
    config = {key: value for key, value in settings.items() if key not in (*ANALYSES, "levels")}
    if kept := {
        key: value for key, value in (settings.get("verdict") or {}).items() if key not in ("metric", "priorities")
    }:
        config["verdict"] = kept
    defined = settings.get("levels", {}).items()
    if own := {axis: {levels[axis]: named[levels[axis]]} for axis, named in defined if levels.get(axis) in named}:
        config["levels"] = own
    parcellations = {levels["parcellation"]: config["parcellations"][levels["parcellation"]]}
    grid = {axis: [level] for axis, level in levels.items() if (axis, level) != ("metric", "edges")}
    return config | {"name": f"{config['name'][:73]}_export", "parcellations": parcellations, "grid": grid}
