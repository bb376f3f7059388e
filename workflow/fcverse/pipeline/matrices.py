"""An FC result as upper triangles: a scan at a time, or a block of edges at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fcverse.core.arrays import Floats, Row
from fcverse.core.errors import Infeasible
from fcverse.engine.results import Result


class Triangles(Sequence[Floats]):
    """The edges of each scan, in the order of `numpy.triu_indices(n, 1)`; read at each access."""

    def __init__(self, fc: Result, records: Sequence[Row] | None = None) -> None:
        self._fc = fc
        self.records: Sequence[Row] = fc.note("scans") if records is None else records
        self.parcels: dict[str, list[Any]] = fc.note("parcels")
        self.n = len(self.parcels["names"])
        self.scale: str = fc.stamp["spec"]["scale"]

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        return self._fc[f"fc/{self.records[index]['id']}"]

    def blocks(self) -> Iterator[Floats]:
        """Scans x some consecutive edges. Every block but the last is a multiple of 8 wide."""
        return self._fc.blocks([f"fc/{record['id']}" for record in self.records])

    def as_r(self, edges: Floats) -> Floats:
        """Edges on an unbounded scale (Fisher's z, tangent) are read as z."""
        return np.tanh(edges) if self.scale == "z" else edges


def on_shared_scans(first: Result, second: Result) -> tuple[Triangles, Triangles]:
    """Two cells of one parcellation, cut to the scans that both kept."""
    others = {record["id"] for record in second.note("scans")}
    shared = [record for record in first.note("scans") if record["id"] in others]
    if not shared:
        raise Infeasible("the two estimators share no scan")
    return Triangles(first, shared), Triangles(second, shared)
