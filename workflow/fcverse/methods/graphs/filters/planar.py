"""The planar maximally filtered graph of Tumminello et al. 2005, exactly."""

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.graphs.filters.embedding import NONE, filled, redraw
from fcverse.methods.graphs.filters.pairs import Ends, mask_of, pair_ends, strongest_first
from fcverse.methods.graphs.filters.rigidity import representative, ruled_out, survey


def pmfg(values: Floats, n: int) -> Bools:
    """Strongest first, each pair that leaves the graph planar."""
    return mask_of(_planar_pairs(strongest_first(values), *pair_ends(n), n), n)


@kernel()
def _planar_pairs(order: Ints, lower: Ends, higher: Ends, n: int) -> Ints:
    """Keeps a planar drawing. A pair is accepted if it can be drawn in, and rejected if the survey rules it out.
    Only the few others need the planarity test. Most of those pass, so the survey is renewed only when one fails."""
    most = max(3 * n - 6, n - 1)
    kept, edges = filled(most, NONE), 0
    origin, turn, entry = filled(2 * most, NONE), filled(2 * most, NONE), filled(n, NONE)
    nodes, regions, surveyed = np.empty((n, 6), np.int64), filled(2 * most, NONE), 0
    component = np.arange(n)
    survey(origin, turn, entry, 2 * edges, nodes, regions)
    for pair in order:
        if edges == most:
            break
        u, v, half = lower[pair], higher[pair], 2 * edges
        if ruled_out(nodes, regions, u, v):
            continue
        origin[half], origin[half + 1] = u, v
        if representative(component, u) != representative(component, v):
            component[representative(component, u)] = representative(component, v)
            _attach(origin, turn, entry, half, entry[u], entry[v])
        elif not _draw_in(origin, turn, entry, half):
            _attach(origin, turn, entry, half, entry[u], entry[v])
            if not redraw(origin, turn, entry, half + 2):
                turn[entry[u]], turn[entry[v]] = turn[half], turn[half + 1]
                if surveyed != edges:
                    survey(origin, turn, entry, half, nodes, regions)
                    surveyed = edges
                continue
        kept[edges] = pair
        edges += 1
    return kept[:edges]


@kernel(_nrt=False)
def _attach(origin: Ints, turn: Ints, entry: Ints, half: int, at_start: int, at_end: int) -> None:
    """Put the halves of an edge after these two halves, where NONE is for a node that has no edge yet."""
    for own, after in ((half, at_start), (half ^ 1, at_end)):
        if after == NONE:
            entry[origin[own]] = turn[own] = own
        else:
            turn[own], turn[after] = turn[after], own


@kernel(_nrt=False)
def _draw_in(origin: Ints, turn: Ints, entry: Ints, half: int) -> bool:
    """Draw the edge across a face that holds both its ends, if there is one."""
    corner = entry[origin[half]]
    while True:
        walker = turn[corner] ^ 1
        while walker != corner:
            if origin[walker] == origin[half ^ 1]:
                _attach(origin, turn, entry, half, corner, walker)
                return True
            walker = turn[walker] ^ 1
        corner = turn[corner]
        if corner == entry[origin[half]]:
            return False
