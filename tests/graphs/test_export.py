import igraph
import networkx as nx
import numpy as np
import pytest

from fcverse.core.errors import InputError
from fcverse.methods.graphs.export import write_graphml
from plain.graph_metrics import random_graph


def test_weights_and_isolated_nodes_come_back_exactly(tmp_path):
    weights = np.pad(random_graph(12, 0.3, seed=0), (0, 1))
    write_graphml(tmp_path / "a graph.graphml", weights, {}, {})
    graph = nx.read_graphml(tmp_path / "a graph.graphml", node_type=int)
    np.testing.assert_array_equal(nx.to_numpy_array(graph, range(13)), weights)
    peer = igraph.Graph.Read_GraphML(str(tmp_path / "a graph.graphml"))
    assert (peer.vcount(), peer.ecount(), peer.is_directed()) == (13, np.count_nonzero(weights) // 2, False)
    np.testing.assert_allclose(np.multiply(peer.es["weight"], peer.es["length"]), 1)


def test_attributes_keep_their_type_and_text_and_missing_ones_are_left_off(tmp_path):
    nodes = {"name": np.array(["<a> & 'b'", "Région"]), "x": np.array([1.5, np.nan]), "network": [None, "Vis"]}
    about = {"subject": "007", "frames": np.int64(200), "visit": None}
    write_graphml(tmp_path / "g.graphml", 1 - np.eye(2), nodes, about)
    graph = nx.read_graphml(tmp_path / "g.graphml", node_type=int)
    assert dict(graph.nodes) == {0: {"name": "<a> & 'b'", "x": 1.5}, 1: {"name": "Région", "network": "Vis"}}
    assert [graph.graph.get(name) for name in about] == ["007", 200, None]


def test_an_attribute_of_the_wrong_length_is_refused(tmp_path):
    with pytest.raises(InputError, match="'name' has 1 values; give one per node, 2"):
        write_graphml(tmp_path / "g.graphml", 1 - np.eye(2), {"name": ["a"]}, {})
    assert not list(tmp_path.iterdir())
