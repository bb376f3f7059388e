"""Reads the structural matrices of a parcellation."""

from pathlib import Path

from fcverse.analyses.structure.matching import Regions
from fcverse.analyses.structure.reading import read_structure
from fcverse.core.problems import Problems
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.pipeline.records import left_out


def run(task: Task, out: Writer) -> None:
    paths, regions, labels = task["paths"], Regions(**task["regions"]), task["labels"]
    members = {path: f"sc/{number}" for number, path in enumerate(dict.fromkeys(paths.values()))}
    rows, problems = [], Problems()
    for path, member in members.items():
        with problems.caught():
            found = read_structure(Path(path), regions, labels, task["variable"], task["negative"])
            out.array(member, found.edges)
            rows.append(found.facts)
    problems.raise_any()
    out.note("sources", {scan: members[path] for scan, path in paths.items()})
    out.note("n_parcels", len(regions.kept))
    excluded = [left_out(scan, "structure", "no structural matrix") for scan in task["lacking"]]
    out.tables({"structure_matrices": rows, "excluded": excluded})
