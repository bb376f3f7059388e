"""The study file that runs one cell alone."""

from pathlib import Path
from typing import Any

from fcverse.analyses.sections import ANALYSES
from fcverse.export.chosen import Chosen


def one_pipeline(chosen: Chosen) -> dict[str, Any]:
    """What the user set, less other levels and further analyses. Paths are absolute, so the file can be moved."""
    files, place = chosen.study.files, chosen.cell.place
    config = chosen.study.config.model_dump(mode="json", exclude_unset=True)
    config = {key: value for key, value in config.items() if key == "verdict" or key not in ANALYSES}
    config.get("verdict", {}).pop("metric", None)
    parcellation = config["parcellations"][place["parcellation"]]
    for holder, key in ((config, "scans"), (config, "participants"), (parcellation, "parcels")):
        if holder.get(key):
            holder[key] = str(files.locate(holder[key]))
    for source in parcellation.get("atlas", ()):
        if source.get("path"):
            base = files.folder_of(source["path"][0])
            for key in source.keys() & {"path", "surfaces"}:
                source[key] = [str(base / Path(name).expanduser()) for name in source[key]]
            if source.get("labels"):
                source["labels"] = str(base / Path(source["labels"]).expanduser())
    defined = config.pop("levels", {})
    if own := {axis: {place[axis]: named[place[axis]]} for axis, named in defined.items() if place.get(axis) in named}:
        config["levels"] = own
    grid = {axis: [place[axis]] for axis in place if chosen.has_graphs or axis != "metric"}
    name = f"{config['name'][:73]}_export"
    return config | {"name": name, "format": 1, "parcellations": {place["parcellation"]: parcellation}, "grid": grid}
