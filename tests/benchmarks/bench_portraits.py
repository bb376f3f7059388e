"""Portrait divergence beside netrd, which has it for binary graphs only."""

import sys
from importlib import import_module
from importlib.util import find_spec
from math import comb
from types import ModuleType

import networkx as nx
import numpy as np

from fcverse import build_graph
from fcverse.methods.graphs.adjacency import adjacency
from fcverse.methods.graphs.portrait import divergence, divergences, portraits
from harness import Figure, Race, cpu_seconds, real_series


def netrd_module():
    """netrd's packages import solvers that this one module does not use, so they are passed by."""
    if not (spec := find_spec("netrd")):
        raise SystemExit("This benchmark needs netrd: pip install --no-deps netrd")
    for name, folder in (("netrd", ""), ("netrd.distance", "/distance")):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [spec.submodule_search_locations[0] + folder]
    return import_module("netrd.distance.portrait_divergence")


def run():
    netrd = netrd_module()
    fcs = [np.corrcoef(real_series(index).T) for index in range(8)]
    # netrd refuses a graph that is not connected, so each also has its spanning tree.
    stack = np.array([np.maximum(build_graph(fc, "exp", "prop10"), build_graph(fc, "exp", "mst")) for fc in fcs])
    first, second = (nx.from_numpy_array(np.sign(one)) for one in stack[:2])
    ours, theirs = portraits(adjacency(stack[0]), True)[0].counts, netrd.portrait(first)
    np.testing.assert_array_equal(ours[:, 1 : theirs.shape[1]], theirs[:, 1:])
    ours = cpu_seconds(lambda: divergence(*portraits(adjacency(stack[:2]), True)), 10)
    theirs = cpu_seconds(lambda: netrd.portrait_divergence(first, second), 1)
    yield Race("Portrait divergence of two binary graphs, 360 nodes, 10%", ours, "netrd", theirs, 50)
    for binary in (True, False):
        each = portraits(adjacency(stack), binary)
        seconds = cpu_seconds(lambda each=each: divergences(each)) / comb(8, 2) * comb(240, 2)
        seconds += cpu_seconds(lambda binary=binary: portraits(adjacency(stack), binary)) / 8 * 240
        yield Figure(f"All pairs of 240 such {'binary' if binary else 'weighted'} graphs, scaled from 8", seconds, "s")
