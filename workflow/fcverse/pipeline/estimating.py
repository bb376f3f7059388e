"""Runs an estimator over the cleaned scans of a cell."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible, InputError
from fcverse.core.returned import ROUNDING
from fcverse.core.triangle import upper_triangle
from fcverse.pipeline.fc import FcSpec, Triangles, storage_type
from fcverse.pipeline.records import LeftOut, ScanRecord, excluded_table, require_most
from fcverse.pipeline.reuse import Reuse
from fcverse.pipeline.sessions import as_z, mean_edges, mean_record, session_of
from fcverse.pipeline.signals import CleanedScans


class CellMatrices:
    """Iterating gives each scan, or each session if runs are averaged, with its edges. The lists fill as it goes."""

    def __init__(self, spec: FcSpec, scans: CleanedScans, reuse: Reuse) -> None:
        self._spec, self._reuse, self._left_out = spec, reuse, list[LeftOut]()
        self._reasons = list[str](scans.signals.frame("excluded").get("reason", ()))
        self.records, self.keys, self.mean_fc = list[ScanRecord](), list[str](), list[float]()
        self.chosen: dict[str, dict[str, Any]] = {}
        """By run, the parameters that the estimator chose."""
        self._parcels = len(scans.signals.note("parcels")["names"])
        self._runs = self._with_enough_dof(scans.records, self._parcels)
        self._require_most(len(self._runs))
        self._scans = scans.only([run.id for run in self._runs])
        self.fit = spec.estimator.fit_cohort(self._scans)

    def __iter__(self) -> Iterator[tuple[ScanRecord, Floats]]:
        reuse, runs, keys = self._reuse, self._runs, self._scans.keys
        earlier, chosen = (Triangles(reuse.earlier), reuse.earlier.note("chosen")) if reuse.earlier else (None, {})
        cohort = reuse.key(list(keys.values())) if self.fit else ""  # what is fitted on all changes with any
        for _, group in groupby(
            range(len(runs)), (lambda row: session_of(runs[row])) if self._spec.average_runs else None
        ):
            rows = list(group)
            key = reuse.key([cohort, [keys[runs[row].id] for row in rows]])
            place = reuse.row(key)
            if earlier and place is not None and len(earlier.records[place].parts) == len(rows):
                record, edges = earlier.records[place], earlier[place]
                self.chosen |= {part: chosen[part] for part in record.parts if part in chosen}
            elif found := self._estimate(rows):
                record, edges = found
            else:
                continue
            edges = edges.astype(storage_type(self._parcels), copy=False)
            self.records.append(record)
            self.keys.append(key)
            self.mean_fc.append(np.abs(as_z(edges.astype(float), self._spec.scale)).mean())
            yield record, edges
        self._require_most(sum(len(record.parts) for record in self.records))

    def excluded(self) -> pd.DataFrame:
        return excluded_table(self._left_out)

    def parameters(self) -> pd.DataFrame:
        rows = [self.fit.parameters] if self.fit and self.fit.parameters else []
        return pd.DataFrame(rows + [run.identity | self.chosen[run.id] for run in self._runs if run.id in self.chosen])

    def _with_enough_dof(self, records: list[ScanRecord], n: int) -> list[ScanRecord]:
        """With dof near N, an unregularised inverse is noise, and noise wins QC-FC."""
        required, runs = self._spec.estimator.method.options.get("require_dof"), []
        for record in records:
            low = required is not None and record.dof < 2 * n
            if low and required:
                reason = f"{record.dof:.0f} degrees of freedom, and partial correlation of {n} parcels needs {2 * n}"
                self._left_out.append(LeftOut(record, "cell", reason))
            else:
                runs.append(replace(record, low_dof=low, parts=[record.id]))
        return runs

    def _estimate(self, rows: list[int]) -> tuple[ScanRecord, Floats] | None:
        runs, edges = [], []
        for row in rows:
            try:
                found = self._spec.estimator.estimate(self._scans[row], self.fit)
            except Infeasible as reason:
                self._left_out.append(LeftOut(self._runs[row], "cell", str(reason)))
                continue
            if self._spec.scale == "r" and (largest := np.abs(found.matrix).max()) > 1 + ROUNDING:
                raise InputError(
                    f"{self._runs[row].id}: the estimator gave {largest:.4g}, and its edges were taken for "
                    "correlations. If they can pass 1, add `bounded: false` to its level."
                )
            runs.append(self._runs[row])
            edges.append(upper_triangle(found.matrix))
            self.chosen |= {runs[-1].id: found.parameters} if found.parameters else {}
        if not runs:
            return None
        return mean_record(runs) if self._spec.average_runs else runs[0], mean_edges(edges, self._spec.scale)

    def _require_most(self, kept: int) -> None:
        require_most(kept, self._reasons + [one.reason for one in self._left_out])
