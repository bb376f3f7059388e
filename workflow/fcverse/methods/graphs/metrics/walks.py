"""Weighted sums of the closed walks from each node: the diagonals of exp(A) and of (I - A / (N - 1))^-1.

A is symmetric, so with x_k = A^k e_i, node i's walks of 2k steps sum to x_k . x_k and those of 2k + 1 to x_k . x_k+1.
No term is negative and nothing cancels, so a weak node is as exact, in proportion, as a strong one. Eigenvectors alone
would not do: their rounding, times e^100, would swamp the nodes outside a dense core.
"""

import numpy as np
from scipy.linalg import lapack

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.core.lanes import load, repeat, store
from fcverse.core.seeds import generator
from fcverse.methods.graphs.adjacency import Adjacency, Nodes, edges_of
from fcverse.methods.graphs.metrics.batch import GraphBatch

TOLERANCE = 1e-8
"""The share of a node's sum that may be left out."""
COLUMNS = 16
OVERFLOW = 709.0
"""The exponential of anything larger is no float."""
COSTLY = 5e7
"""Products of two numbers in a series above which eigenvectors are found to shorten it. It affects only the time."""


def subgraph(graphs: GraphBatch) -> Floats:
    """The diagonal of exp(A), with A normalized. All NaN for a graph in which it overflows."""
    radii = graphs.leading.values
    finite = radii.max(axis=1) < OVERFLOW
    ratios = 1 / np.arange(1.0, 3 * min(np.nanmax(radii), OVERFLOW) + 40)
    steps, tails = np.where(finite[:, None] & (radii > 0), len(ratios) // 2 - 1, 0), np.zeros(radii.shape)
    for g in np.flatnonzero(finite & (graphs.n_edges * graphs.n_nodes * (radii.max(axis=1) + 20) > COSTLY)).tolist():
        steps[g], tails[g] = _long_walks(graphs, g, ratios)
    steps[radii == 0] = 0
    return np.where(finite[:, None], 1 + tails + _sum_walks(graphs.normalized, ratios, radii, steps), np.nan)


def resolvent(graphs: GraphBatch) -> Floats:
    """The diagonal of (I - A / (N - 1))^-1, with A normalized. The series serves where it is the cheaper way.

    It diverges, and gives NaN, only on a complete graph with equal weights.
    """
    n, radii = graphs.n_nodes, graphs.leading.values
    falls = radii.max(axis=1) / (n - 1)
    products = np.log(TOLERANCE) / np.log(np.minimum(falls, 0.999)) / 2
    by_series = (products * graphs.n_edges < n * n / 12 + 1000) & (falls < 0.9)
    steps = np.where(by_series[:, None] & (radii > 0), 200, 0)
    found = 1 + _sum_walks(graphs.normalized, np.full(402, 1 / (n - 1)), radii, steps)
    for g in np.flatnonzero(~by_series).tolist():
        matrix = graphs.matrix(g) / (graphs.largest[g] * (1 - n))
        np.fill_diagonal(matrix, 1)
        inverse_root = lapack.dtrtri(lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)[0], lower=1, overwrite_c=1)[0]
        found[g] = np.einsum("ji,ji->i", inverse_root, inverse_root) if falls[g] < 1 - 1e-12 else np.nan
    return found


def _long_walks(graphs: GraphBatch, graph: int, ratios: Floats) -> tuple[Ints, Floats]:
    """For each node, the fewest products after which the leading eigenvectors give the rest of its series; and that.

    Let t(x) be the series of e^x beyond some term. Eigenvalues that were not found add at most t(their bound). One that
    was found, with the residual r, is off by at most 2 r t'(its size) times the node's entry in its eigenvector.
    """
    values, vectors, residuals, bound = _dominant(graphs.normalized, graph)
    if values[-1] > max(values[-2], bound) + 1:  # it stands apart, so `leading` has its weak entries in proportion
        radii, entries = (each[graph] for each in graphs.leading)
        top = entries * (radii == radii.max())
        vectors[:, -1], residuals[-1] = top / np.linalg.norm(top), 0
    terms = np.cumprod(np.concatenate([values, np.maximum(np.abs(values), bound), [bound]]) * ratios[:, None], axis=0)
    beyond = np.cumsum(terms[::-1], axis=0)[::-1]  # row d sums the terms after that of degree d
    count = len(ratios) // 2 - 1
    slopes = (beyond + np.vstack([np.ones(terms.shape[1]), terms[:-1]]))[: 2 * count : 2, COLUMNS:-1]
    errors = (np.abs(vectors) + residuals) @ (2 * residuals * slopes).T + beyond[: 2 * count : 2, -1]
    at_least = np.maximum(vectors**2 @ np.exp(values) - errors[:, 0], 1)
    steps = np.minimum((errors > TOLERANCE * at_least[:, None]).sum(axis=1), count)
    return steps, np.einsum("ik,ik->i", vectors**2, beyond[2 * steps, :COLUMNS])


def _dominant(weights: Adjacency, graph: int) -> tuple[Floats, Floats, Floats, float]:
    """The 16 eigenvalues of greatest size, their vectors and residuals, and a bound on the size of the others.

    After 32 products from a random start, a missed eigenvalue 1.25 times the least that was kept would have outgrown
    that one a thousand times over.
    """
    own = weights.starts[graph], weights.neighbours, weights.values
    basis = generator("walks").standard_normal((len(own[0]) - 1, COLUMNS))
    for _ in range(8):
        basis = np.ascontiguousarray(np.linalg.qr(_power(*own, basis, 4))[0])
    product = _power(*own, basis.copy(), 1)
    values, rotation = np.linalg.eigh(basis.T @ product)
    vectors = basis @ rotation
    residuals = np.linalg.norm(product @ rotation - vectors * values, axis=0) + 1e-16 * values[-1]
    return values, vectors, residuals, 1.25 * float(np.sqrt((values**2 + residuals**2).min()))


@kernel()
def _power(starts: Ints, neighbours: Nodes, weights: Floats, columns: Floats, count: int) -> Floats:
    """A^count times the columns, which are overwritten."""
    other = np.empty_like(columns)
    for _ in range(count):
        _multiply(starts, neighbours, weights, columns, other, 1.0, np.empty((2, COLUMNS)))
        columns, other = other, columns
    return columns


@kernel(fastmath={"contract"})
def _multiply(
    starts: Ints, neighbours: Nodes, weights: Floats, x: Floats, y: Floats, scale: float, sums: Floats
) -> None:
    """y = scale A x, for 16 columns. `sums` gets each column's x . y and y . y."""
    mixed = squares = repeat(0.0, COLUMNS)
    for i in range(len(x)):
        row = repeat(0.0, COLUMNS)
        for e in edges_of(starts, i):
            row += load(x, neighbours[e] * COLUMNS, COLUMNS) * weights[e]
        row = row * scale
        store(y, i * COLUMNS, row)
        mixed, squares = mixed + row * load(x, i * COLUMNS, COLUMNS), squares + row * row
    store(sums, 0, mixed)
    store(sums, COLUMNS, squares)


def _sum_walks(weights: Adjacency, ratios: Floats, radii: Floats, steps: Ints) -> Floats:
    """Per node, the sum over d from 1 of its walks of d steps times ratios[0] ... ratios[d - 1].

    It ends at d = 2 `steps`, or sooner once the rest is negligible. Nodes that need as many steps go together.
    """
    return _series(*weights, ratios, radii, steps, np.argsort(-steps, axis=1, kind="stable"))


@kernel()
def _series(
    starts: Ints, neighbours: Nodes, weights: Floats, ratios: Floats, radii: Floats, steps: Ints, orders: Ints
) -> Floats:
    """A term is at most the last even one times the powers of q = largest eigenvalue x ratio, and ratios never rise.
    So the rest is at most that term times q / (1 - q)."""
    graphs, n = radii.shape
    totals, sums, x, y = np.zeros((graphs, n)), np.empty((2, COLUMNS)), np.empty((n, COLUMNS)), np.empty((n, COLUMNS))
    for g in range(graphs):
        own = starts[g]
        for first in range(0, n, COLUMNS):
            sources = orders[g, first : first + COLUMNS]
            settled = 0
            for k in range(steps[g, sources[0]]):
                odd, even = ratios[2 * k], ratios[2 * k + 1]
                scale = np.sqrt(odd * even)
                if k:
                    _multiply(own, neighbours, weights, x, y, scale, sums)
                else:  # the first product only picks out columns
                    y[:], sums[:] = 0.0, 0.0
                    for lane, source in enumerate(sources):
                        for e in edges_of(own, source):
                            y[neighbours[e], lane] = scale * weights[e]
                            sums[1, lane] += (scale * weights[e]) ** 2
                x, y = y, x
                for lane, source in enumerate(sources):
                    if k < steps[g, source] and not settled >> lane & 1:
                        totals[g, source] += sums[0, lane] * (odd / scale) + sums[1, lane]
                        q = radii[g, source] * ratios[2 * k + 2]
                        settled |= (sums[1, lane] * q < TOLERANCE * totals[g, source] * (1 - q)) << lane
                    settled |= (k + 1 >= steps[g, source]) << lane
                if settled == (1 << len(sources)) - 1:
                    break
    return totals
