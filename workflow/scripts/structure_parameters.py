"""Finds the regularisation that maximises cross-modularity, beside the one that likelihood chose."""

from collections import defaultdict

import numpy as np

from fcverse.analyses.structure.paired import Paired
from fcverse.analyses.structure.subjects import spread
from fcverse.core.triangle import upper_triangle
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.connectivity.estimate import estimate_path
from fcverse.methods.connectivity.scan import Fit
from fcverse.methods.structure.cross_modularity import curve
from fcverse.methods.structure.cuts import cut
from fcverse.pipeline.cleaned import CleanedScans
from fcverse.pipeline.records import identity


def run(task: Task, out: Writer) -> None:
    fc, signals, method = task.open("fc"), task.open("signals"), task["estimator"]
    paired = Paired(fc, task.open("sc"))
    n, modules = paired.fc.n, paired.modules(task["max_modules"])
    fit = Fit(None, arrays={name: fc[f"fit/{name}"] for name in fc.names("fit/")}) if method["fit"] else None
    runs = {record["id"]: record for record in signals.note("scans")}
    tuned = {tuple(identity(row).values()): row for row in fc.table("parameters") if "subject" in row}

    rows, by_value = [], defaultdict(list)
    for place in _first_scans(paired, task["subjects"]):
        record = runs[paired.fc.records[place]["parts"][0]]
        scan, sc = (
            CleanedScans(signals, [record], method["spectral"])[0],
            cut(paired.sc(paired.sources[place]), n, None),
        )
        chi = {}
        for value, matrix in estimate_path(task["path"], scan, method["options"], fit):
            chi[value] = curve(cut(upper_triangle(matrix), n, None), sc, modules).chi.max()
            by_value[value].append(chi[value])
        chosen, best = tuned[tuple(identity(record).values())], max(chi, key=chi.__getitem__)
        likely = {"likelihood_value": chosen["value"], "likelihood_chi": chi[chosen["value"]]}
        rows.append(
            identity(record) | {"parameter": chosen["parameter"], **likely, "best_value": best, "best_chi": chi[best]}
        )
    path = [
        {"parameter": rows[0]["parameter"], "value": value}
        | {"mean_chi": np.mean(scores), "sd_chi": spread(np.array(scores)), "n_subjects": len(scores)}
        for value, scores in sorted(by_value.items())
    ]
    out.tables({"structure_parameters": rows, "structure_path": path})


def _first_scans(paired: Paired, most: int) -> list[int]:
    """The first scan of at most this many subjects, spread evenly over the cohort."""
    first = np.unique([record["subject"] for record in paired.fc.records], return_index=True)[1]
    return first[np.linspace(0, len(first) - 1, min(most, len(first))).round().astype(int)].tolist()
