"""Scores a cell's FC matrices against structural connectivity."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from fcverse.analyses.structure.cell import CellScores, Cut, Scorer
from fcverse.analyses.structure.paired import Paired
from fcverse.core.arrays import Floats, Ints, Row
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.structure.coupling import MEASURES
from fcverse.methods.structure.overlap import jaccard_rows


def run(task: Task, out: Writer) -> None:
    paired, parcels = Paired(task.open("fc"), task.open("sc")), task["parcels"]
    scans, subjects = paired.fc, paired.subjects
    cuts, modules = [Cut(*pair) for pair in task["cuts"]], paired.modules(task["max_modules"])
    distance = _distance(parcels["xyz"], scans.parcels["columns"])

    chi, densities = np.empty((len(scans), len(cuts), len(modules))), np.empty((len(scans), len(cuts), 2))
    coupling = np.empty((len(scans), len(MEASURES)))
    for sc, rows in paired.by_source():
        scorer = Scorer(sc, scans.n, cuts, modules, distance)
        for row in rows:
            curves, densities[row], coupling[row] = scorer.score(scans[row])
            chi[row] = [curve.chi for curve in curves]
    fc, sc = paired.population()
    population = Scorer(sc, scans.n, cuts, modules, distance).score(fc)
    means = subjects.means(chi), subjects.means(densities), subjects.means(coupling)
    out.tables(CellScores(subjects, cuts, modules, *means, population).tables())

    percolating = population.curves[0]
    labels = percolating.tree.labels(modules[percolating.chi.argmax()])
    members = [{"parcel": name, "module": label} for name, label in zip(scans.parcels["names"], labels, strict=True)]
    out.tables(
        {"structure_modules": members, "structure_overlap": _overlap(labels, parcels, scans.parcels["columns"])},
        {} if parcels["areas"] else {"structure_overlap": "the parcels have no `network`, and `areas` names no column"},
    )
    for name, values in {"chi": chi, "coupling": coupling, "subject_chi": means[0], "modules": modules}.items():
        out.array(name, values)
    out.note("scans", scans.records)
    out.note("subjects", subjects.names)
    out.note("cuts", [cut.columns for cut in cuts])


def _distance(xyz: list[list[float | None]] | None, columns: list[int]) -> Floats | None:
    if xyz is None:
        return None
    points = np.array(xyz, float).T[columns]
    return pdist(points) if np.isfinite(points).all() else None


def _overlap(labels: Ints, parcels: Mapping[str, Any], columns: list[int]) -> list[Row]:
    return [
        {"areas": name, **row, "sized_by": parcels["sized_by"]}
        for name, areas in parcels["areas"].items()
        for row in jaccard_rows(labels, np.array(areas)[columns], np.array(parcels["sizes"])[columns])
    ]
