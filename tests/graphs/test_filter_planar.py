"""The planarity test, the survey and the PMFG, against networkx."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from fcverse import build_graph
from fcverse.methods.graphs.filters.embedding import NONE, redraw
from fcverse.methods.graphs.filters.rigidity import ruled_out, survey
from plain import filters as plain
from plain.matrices import connectivity


def any_drawing(graph):
    origin = np.array(graph.edges, dtype=np.int64).ravel()
    turn, entry = np.empty_like(origin), np.full(len(graph), NONE)
    for node in set(origin):
        around = np.flatnonzero(origin == node)
        turn[around], entry[node] = np.roll(around, 1), around[0]
    return origin, turn, entry, len(origin)


def test_planarity_agrees_with_networkx_and_the_drawing_is_planar():
    rng, verdicts = np.random.default_rng(0), []
    for seed in range(600):
        n = int(rng.integers(1, 30))
        graph = nx.gnm_random_graph(n, int(n * rng.uniform(0.8, 2)), seed)
        origin, turn, entry, halves = any_drawing(graph)
        verdicts.append(redraw(origin, turn, entry, halves))
        assert verdicts[-1] == nx.is_planar(graph)
        if verdicts[-1]:
            around = {}
            for node in graph:
                half, around[node] = entry[node], []
                for _ in graph[node]:
                    around[node].append(origin[half ^ 1])
                    half = turn[half]
            embedding = nx.PlanarEmbedding()
            embedding.set_data(around)
            embedding.check_structure()
    assert 100 < sum(verdicts) < 500


def test_the_survey_rules_out_most_impossible_pairs_and_no_possible_one():
    rng, impossible, caught = np.random.default_rng(0), 0, 0
    for seed in range(25):
        pairs = sorted(plain.edges(build_graph(connectivity("spatial", 16, seed), "exp", "pmfg")))
        graph = plain.graph_of([pair for pair in pairs if rng.uniform() < 0.5 + seed / 50], 16)
        drawing = any_drawing(graph)
        assert redraw(*drawing)
        nodes, regions = np.empty((16, 6), np.int64), np.empty_like(drawing[0])
        survey(*drawing, nodes, regions)
        for pair in combinations(graph, 2):
            possible, excluded = nx.is_planar(nx.Graph([*graph.edges, pair])), ruled_out(nodes, regions, *pair)
            assert not (possible and excluded)
            impossible, caught = impossible + (not possible), caught + excluded
    assert caught > 0.7 * impossible > 0


@pytest.mark.parametrize("kind", ["modular", "spatial", "tied", "rank_deficient"])
def test_pmfg_is_the_plain_one(kind):
    fc = connectivity(kind, 36)
    assert plain.edges(build_graph(fc, "exp", "pmfg")) == plain.pmfg(build_graph(fc, "exp", "none"))


@pytest.mark.parametrize("kind", ["modular", "spatial", "equal"])
def test_a_large_pmfg_is_planar_and_maximal_and_holds_the_spanning_tree(kind):
    fc = connectivity(kind, 300)
    pairs = plain.edges(build_graph(fc, "exp", "pmfg"))
    assert len(pairs) == 3 * 300 - 6
    assert nx.is_planar(nx.Graph(pairs))
    assert pairs > plain.edges(build_graph(fc, "exp", "mst"))
