"""The glass-brain outlines that nilearn installs (BSD licence), as SVG paths in millimetres of MNI space."""

import json
from importlib.metadata import distribution

from fcverse.core.arrays import Row

_TO_MNI = {"side": (0.38, 0.38, -108, -70), "top": (0.36, 0.37, -71, -107)}
"""nilearn's scale and offset for each drawing. `side` spans y and z, and `top` spans x and y."""


def outlines() -> dict[str, list[Row]]:
    """Read from nilearn's files, since importing its plotting would take longer than the whole report."""
    found = {}
    for view, (x_scale, y_scale, x_offset, y_offset) in _TO_MNI.items():
        file = distribution("nilearn").locate_file(f"nilearn/plotting/glass_brain_files/brain_schematics_{view}.json")
        paths = []
        for path in json.loads(file.read_text())["paths"]:
            steps, reached = [], ""
            for item in path["items"]:
                start, *rest = (f"{x * x_scale + x_offset:.1f},{y * y_scale + y_offset:.1f}" for x, y in item["pts"])
                steps.append(
                    ("" if start == reached else f"M{start}") + ("C" if len(rest) == 3 else "L") + " ".join(rest)
                )
                reached = rest[-1]
            paths.append({"d": "".join(steps), "outer": path["linewidth"] >= 2})
        found[view] = paths
    return found
