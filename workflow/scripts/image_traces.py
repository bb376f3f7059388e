"""Computes one image's DVARS and global signal."""

from pathlib import Path

from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.io.traces import image_traces


def run(task: Task, out: Writer) -> None:
    for name, trace in image_traces(Path(task["path"]), task["mask"] and Path(task["mask"])).items():
        out.array(f"traces/{name}", trace)
