"""Parcellates one image with every atlas of a batch, reading it once."""

from pathlib import Path

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.io.headers import check_image
from fcverse.io.images import parcellate


def run(task: Task, out: Writer) -> None:
    path, mask, atlases = Path(task["path"]), task["mask"], task["atlases"]
    out.note("warnings", check_image(path, task["tr"]))
    found = parcellate(path, [atlas for atlas, _ in atlases.values()], mask and Path(mask), 0.0)
    for (key, (_, least)), parcellated in zip(atlases.items(), found, strict=True):
        parcellated.series[:, parcellated.coverage < least] = float("nan")
        out.array(f"series/{key}", parcellated.series.astype("float32"))
        out.array(f"coverage/{key}", parcellated.coverage)
