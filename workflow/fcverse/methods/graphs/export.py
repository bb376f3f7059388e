"""Writes a graph for other tools."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import InputError


def write_graphml(
    path: str | Path,
    weights: Floats,
    node_attributes: Mapping[str, Sequence[Any]],
    graph_attributes: Mapping[str, Any],
) -> None:
    """GraphML with nodes 0..N-1, isolated ones too, and each edge's `weight` and `length` (1 / weight).

    GraphML has no missing value, so an attribute that is None or NaN is left off that node or graph.
    """
    for name, values in node_attributes.items():
        if len(values) != len(weights):
            raise InputError(f"Node attribute {name!r} has {len(values)} values; give one per node, {len(weights)}.")
    graph = nx.Graph()
    graph.graph.update(_plain(graph_attributes))
    for node, *row in zip(range(len(weights)), *node_attributes.values(), strict=True):
        graph.add_nodes_from([(node, _plain(dict(zip(node_attributes, row, strict=True))))])
    for i, j in np.argwhere(np.triu(weights, 1)).tolist():
        graph.add_edge(i, j, weight=float(weights[i, j]), length=1 / float(weights[i, j]))
    nx.write_graphml(graph, path, infer_numeric_types=True)


def _plain(attributes: Mapping[str, Any]) -> dict[str, Any]:
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in attributes.items()}
    return {name: value for name, value in plain.items() if value is not None and value == value}
