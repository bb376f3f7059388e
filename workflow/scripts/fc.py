"""Estimates the connectivity of every scan of a cell."""

from itertools import groupby

from fcverse.core.errors import Infeasible
from fcverse.core.triangle import upper_triangle
from fcverse.engine.results import Writer
from fcverse.engine.task import Task
from fcverse.methods.connectivity.estimate import estimate, fit_cohort
from fcverse.pipeline.cleaned import CleanedScans
from fcverse.pipeline.records import identity, left_out, require_most
from fcverse.pipeline.sessions import mean_edges, mean_record, session_of


def run(task: Task, out: Writer) -> None:
    signals, method = task.open("signals"), task["estimator"]
    options, parcels = method["options"], signals.note("parcels")
    n, records, excluded = len(parcels["names"]), [], signals.table("excluded")
    for record in signals.note("scans"):
        # With dof near N, an unregularised inverse is noise, and noise wins QC-FC.
        low = "require_dof" in options and record["dof"] < 2 * n
        if low and options["require_dof"]:
            reason = f"{record['dof']:.0f} degrees of freedom, and partial correlation of {n} parcels needs {2 * n}"
            excluded.append(left_out(record, "cell", reason))
        else:
            records.append(record | {"low_dof": low, "parts": [record["id"]]})
    require_most(records, excluded)

    scans = CleanedScans(signals, records, method["spectral"])
    fit = fit_cohort(method["fit"], scans, options)
    units, estimated, parameters = [], [], [fit.parameters] if fit and fit.parameters else []
    together = (lambda row: session_of(records[row])) if task["average_runs"] else None
    for _, rows in groupby(range(len(records)), together):
        runs, edges = [], []
        for row in rows:
            try:
                found = estimate(method["function"], scans[row], options, fit)
            except Infeasible as reason:
                excluded.append(left_out(records[row], "cell", str(reason)))
                continue
            runs.append(records[row])
            edges.append(upper_triangle(found.matrix))
            parameters += [identity(records[row]) | found.parameters] if found.parameters else []
        if runs:
            units.append(mean_record(runs) if together else runs[0])
            out.array(f"fc/{units[-1]['id']}", mean_edges(edges, task["scale"]) if len(edges) > 1 else edges[0])
            estimated += runs
    require_most(estimated, excluded)
    for name, values in (fit.arrays if fit else {}).items():
        out.array(f"fit/{name}", values)
    out.note("scans", units)
    out.note("parcels", parcels)
    out.note("band", signals.note("band"))
    out.tables({"excluded": excluded, "parameters": parameters})
