"""A cell's graphs, rebuilt from its FC and its topology. Weighted graphs are never stored."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.source import load
from fcverse.engine.results import Result
from fcverse.pipeline.matrices import Triangles


class Graphs(Sequence[Floats]):
    """Each scan's N x N weights, after the transform, filter and weighting of a metrics job's spec."""

    def __init__(self, fc: Result, topology: Result, spec: Mapping[str, Any]) -> None:
        self.fc = Triangles(fc)
        self._masks = topology["masks"]
        self._transform, self._weighting = load(spec["transform"]), load(spec["weighting"])
        self._binary = spec["binary"]
        self._pairs = np.triu_indices(self.fc.n, 1)

    def __len__(self) -> int:
        return len(self.fc)

    def __getitem__(self, index: Any) -> Any:
        kept = np.flatnonzero(np.unpackbits(self._masks[index]))
        rows, columns = (nodes[kept] for nodes in self._pairs)
        matrix = np.zeros((self.fc.n, self.fc.n))
        matrix[rows, columns] = matrix[columns, rows] = self._weighting(self._weights(self.fc[index][kept]))
        return matrix

    def blocks(self) -> Iterator[Floats]:
        """Scans x some consecutive pairs of the graphs, each graph up to a factor, which no correlation sees."""
        start = 0
        for block in self.fc.blocks():
            width = block.shape[1]
            bits = np.unpackbits(self._masks[:, start // 8 : (start + width + 7) // 8], axis=1, count=width)
            kept = np.flatnonzero(bits)
            weights = self._weights(block.ravel()[kept])
            block[:] = 0
            block.ravel()[kept] = weights > 0 if self._binary else weights
            start += width
            yield block

    def _weights(self, edges: Floats) -> Floats:
        return self._transform(self.fc.as_r(edges))
