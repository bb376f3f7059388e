"""Writes an export. Its files appear only once all are written, and nothing is overwritten."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml

from fcverse.core.arrays import Row
from fcverse.core.errors import InputError
from fcverse.core.triangle import square
from fcverse.engine.jobs import slug
from fcverse.engine.results import Damaged
from fcverse.export.chosen import Chosen
from fcverse.export.methods import methods
from fcverse.export.study import one_pipeline
from fcverse.methods.graphs.export import write_graphml
from fcverse.pipeline.fc import Triangles
from fcverse.pipeline.graphs import Graphs, MetricsSpec
from fcverse.pipeline.records import IDENTITY
from fcverse.results.tsv import write_tsv


def export(chosen: Chosen, folder: Path) -> list[str]:
    """The names of what was written."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} exists already, and an export overwrites nothing. Name another with --out.")
        folder = folder.resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, prefix=".export") as scratch:
            (draft := Path(scratch) / "draft").mkdir()
            _write(chosen, draft)
            written = sorted(draft.iterdir())
            folder.mkdir(exist_ok=True)
            for path in written:
                path.rename(folder / path.name)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Name another with --out.") from None
    except Damaged as error:
        raise InputError(f"{error} Run the study again first.") from None
    return [path.name for path in written]


def _write(chosen: Chosen, folder: Path) -> None:
    text = yaml.safe_dump(one_pipeline(chosen), sort_keys=False, allow_unicode=True)
    (folder / "study.yaml").write_text(text, encoding="utf-8")
    (folder / "methods.md").write_text(methods(chosen), encoding="utf-8")
    with chosen.open("fc") as fc:
        edges = Triangles(fc)
        known = chosen.multiverse.parcellations[chosen.cell.place["parcellation"]].attributes()
        nodes = {"name": edges.parcels["names"]}
        nodes |= {key: [values[c] for c in edges.parcels["columns"]] for key, values in known.items() if key != "name"}
        _table(
            folder / "parcels.tsv", [dict(zip(nodes, row, strict=True)) for row in zip(*nodes.values(), strict=True)]
        )
        (folder / "matrices").mkdir()
        scans: list[Row] = []
        for record, upper in zip(edges.records, edges, strict=True):
            path = f"matrices/{slug(record.id)}.tsv"
            np.savetxt(folder / path, square(upper, edges.n), fmt="%.10g", delimiter="\t")
            scans.append(record.identity | {"frames": record.kept_frames, "dof": record.dof, "matrix": path})
        if chosen.has_graphs:
            (folder / "graphs").mkdir()
            with chosen.open("topology") as topology:
                graphs = Graphs(fc, topology, chosen.plan.spec(chosen.job("metrics"), MetricsSpec).weights)
            for scan, record, weights in zip(scans, edges.records, graphs, strict=True):
                scan["graph"] = f"graphs/{slug(record.id)}.graphml"
                write_graphml(folder / scan["graph"], weights, nodes, record.identity | chosen.cell.place)
            _metrics(chosen, folder, scans, nodes["name"])
    _table(folder / "values.tsv", scans)


def _metrics(chosen: Chosen, folder: Path, scans: list[Row], parcels: list[str]) -> None:
    """Global metrics join the rows of the scans; nodal ones get a table of their own."""
    with chosen.open("metrics") as measured:
        values = {name: measured[f"values/{name}"] for name in measured.names("values/")}
    for number, scan in enumerate(scans):
        scan |= {name: float(each[number]) for name, each in values.items() if each.ndim == 1}
    if nodal := {name: each for name, each in values.items() if each.ndim == 2}:
        rows = (
            {column: scan[column] for column in IDENTITY}
            | {"parcel": parcel}
            | {name: float(each[number, node]) for name, each in nodal.items()}
            for number, scan in enumerate(scans)
            for node, parcel in enumerate(parcels)
        )
        write_tsv(folder / "nodal_values.tsv", [*IDENTITY, "parcel", *nodal], rows)


def _table(path: Path, rows: list[Row]) -> None:
    write_tsv(path, list(rows[0]), rows)
