"""The leading eigenvector and PageRank, by conjugate gradients, which need only a few products with the edges."""

from typing import NamedTuple

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.graphs.adjacency import Adjacency, Nodes, edges_of

DAMPING = 0.85
SETTLED = 2e-15
"""The length of A x - value x, as a share of the value, at which an eigenvector is found."""
WEAK = 1e-4
"""Entries under this are solved for again, since an error that is small beside the vector is not small beside them."""
EXACT = 1e-12
"""A linear system is solved once each equation holds to this share of its own unknown."""


class Leading(NamedTuple):
    """Per node, the largest eigenvalue of its component, and its entry in that eigenvector times the entries' sum."""

    values: Floats
    vectors: Floats


def leading(weights: Adjacency) -> Leading:
    """Components are solved apart, so that tied ones do not depend on node order."""
    return Leading(*_leading(*weights))


@kernel()
def _leading(starts: Ints, neighbours: Nodes, weights: Floats) -> tuple[Floats, Floats]:
    n = starts.shape[1] - 1
    values, vectors = np.zeros((len(starts), n)), np.zeros((len(starts), n))
    queue, room = np.empty(n, np.uint32), np.zeros((6, n))
    for g in range(len(starts)):
        own, x = starts[g], vectors[g]
        for root in range(n):
            if values[g, root] or own[root] == own[root + 1]:
                continue
            queue[0], x[root], done, size = root, 1.0, 0, 1
            while done < size:
                for e in edges_of(own, queue[done]):
                    if not x[neighbours[e]]:
                        queue[size], x[neighbours[e]] = neighbours[e], 1.0
                        size += 1
                done += 1
            value, total, weak = _climb(own, neighbours, weights, queue[:size], x, room), 0.0, 0
            for i in queue[:size]:
                total += x[i]
            for place in range(size):
                i = queue[place]
                values[g, i], x[i], room[4, i], room[5, i] = value, x[i] * total, value, 0.0
                if x[i] < WEAK:
                    queue[weak] = i
                    weak += 1
            _solve(own, neighbours, weights, queue[:weak], room[4], room[5], x, room)
    return values, vectors


@kernel(fastmath={"reassoc", "contract"})
def _multiply(starts: Ints, neighbours: Nodes, weights: Floats, nodes: Nodes, x: Floats, product: Floats) -> float:
    """Fill in A x at these nodes, and give x' A x over them."""
    form = 0.0
    for i in nodes:
        total = 0.0
        for e in edges_of(starts, i):
            total += weights[e] * x[neighbours[e]]
        product[i] = total
        form += total * x[i]
    return form


@kernel(fastmath={"reassoc", "contract"})
def _climb(starts: Ints, neighbours: Nodes, weights: Floats, nodes: Nodes, x: Floats, room: Floats) -> float:
    """Turn x, from equal values, into a component's leading eigenvector with length 1, and give the eigenvalue.

    That vector maximises x' A x on the sphere. Each step turns x by the best angle toward a direction d, which is the
    gradient plus Polak and Ribière's share of the last direction.
    """
    ax, d, ad, gradient = room[0], room[1], room[2], room[3]
    for i in nodes:
        x[i], d[i], gradient[i] = 1 / np.sqrt(len(nodes)), 0.0, 0.0
    value, last = _multiply(starts, neighbours, weights, nodes, x, ax), np.inf
    for _ in range(1000 * len(nodes)):
        squares = change = along = 0.0
        for i in nodes:
            slope = ax[i] - value * x[i]
            squares, change, gradient[i] = squares + slope * slope, change + slope * (slope - gradient[i]), slope
            along += slope * x[i]
        if squares - along * along <= (SETTLED * value) ** 2:
            return value
        share, last, length, rise = max(change / last, 0.0), squares, 0.0, 0.0
        for i in nodes:
            d[i] = gradient[i] - along * x[i] + share * d[i]
            length, rise = length + d[i] * d[i], rise + d[i] * gradient[i]
        curve, length = _multiply(starts, neighbours, weights, nodes, d, ad) / length, np.sqrt(length)
        angle = np.arctan2(2 * rise / length, value - curve) / 2
        cos, sin, form, norm = np.cos(angle), np.sin(angle) / length, 0.0, 0.0
        for i in nodes:
            x[i], d[i] = cos * x[i] + sin * d[i], cos * d[i] - sin * length**2 * x[i]
            ax[i] = cos * ax[i] + sin * ad[i]
            form, norm = form + x[i] * ax[i], norm + x[i] * x[i]
        value = form / norm
    return np.nan


@kernel(fastmath={"reassoc", "contract"})
def _solve(
    starts: Ints, neighbours: Nodes, weights: Floats, nodes: Nodes, own: Floats, given: Floats, x: Floats, room: Floats
) -> None:
    """Make own x = given + A x hold at these nodes, starting from 0 there and keeping x at the others.

    The system must be positive definite, which it is when `own` exceeds the largest eigenvalue among the nodes.
    """
    residual, d, ad = room[0], room[1], room[2]
    if len(nodes):
        d[:] = 0.0
    for i in nodes:
        x[i] = 0.0
    _multiply(starts, neighbours, weights, nodes, x, ad)
    step, last = -1.0, np.inf
    for i in nodes:
        residual[i], ad[i] = given[i], -ad[i]
    for _ in range(100 * len(nodes) + 1):
        squares, solved = 0.0, True
        for i in nodes:
            x[i] += step * d[i]
            residual[i] += step * (ad[i] - own[i] * d[i])
            squares += residual[i] * residual[i] / own[i]
            solved &= abs(residual[i]) <= EXACT * own[i] * x[i]
        if solved or squares < 1e-280:
            return
        share, last, form = squares / last, squares, 0.0
        for i in nodes:
            d[i] = residual[i] / own[i] + share * d[i]
            form += own[i] * d[i] * d[i]
        step = squares / (form - _multiply(starts, neighbours, weights, nodes, d, ad))


def pagerank(weights: Adjacency, strengths: Floats) -> Floats:
    """The ranks are in proportion to strength times y, where strength times y = 1 + DAMPING A y, a symmetric system.

    A walker on an isolated node jumps to any node. That adds the same to all, so rescaling accounts for it.
    """
    own = np.where(strengths > 0, strengths, 1) / DAMPING
    ranks = own * _solve_each(*weights, own)
    return ranks / ranks.sum(axis=1, keepdims=True)


@kernel()
def _solve_each(starts: Ints, neighbours: Nodes, weights: Floats, own: Floats) -> Floats:
    graphs, n = own.shape
    solutions, nodes, ones, room = np.zeros((graphs, n)), np.empty(n, np.uint32), np.empty(n), np.zeros((6, n))
    for i in range(n):
        nodes[i], ones[i] = i, 1.0
    for g in range(graphs):
        _solve(starts[g], neighbours, weights, nodes, own[g], ones, solutions[g], room)
    return solutions
