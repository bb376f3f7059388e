"""Leave-one-out CPM without a refit per fold.

Let u and v be residuals, given the covariates, in the whole sample, and H the hat matrix. Refitting the covariates
without the subjects g leaves the product u.v - u_g' M v_g, where M = (I - H_gg)^-1, and gives g the held-out residuals
M u_g. Turning each family's columns to the eigenvectors of M changes no product and makes M a weight per column.
So every training set follows from whole-sample sums, and its covariates are still fitted on it alone.
"""

from copy import copy

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.methods.prediction.accuracy import Predictions
from fcverse.methods.prediction.cpm import critical_r, inverse_norms, model_sizes, slopes
from fcverse.methods.prediction.edges import edge_blocks
from fcverse.stats.linear import NEGLIGIBLE, leverage, matrix_basis, row_residuals


class LeaveOut:
    """CPM for each family, from all others. `families` is a code per subject.

    `edges` is edges x subjects. It is overwritten with its residuals, to save a copy.
    """

    def __init__(self, edges: Floats, covariates: Floats, families: Ints, threshold: float) -> None:
        self.order = np.argsort(families, kind="stable")
        _, first, self.fold, sizes = np.unique(
            families[self.order], return_index=True, return_inverse=True, return_counts=True
        )
        self.bounds = np.append(first, len(families))
        self.span = matrix_basis(covariates[self.order])

        room = 1 - leverage(self.span)
        self.turns = []
        for start, size in zip(first[sizes > 1], sizes[sizes > 1], strict=True):
            family = slice(start, start + size)
            room[family], turn = np.linalg.eigh(np.eye(size) - self.span[family] @ self.span[family].T)
            self.turns.append((family, turn))
        # No room: the family alone defines a covariate, as the only subject of a site does. Training then has one
        # covariate fewer, and those who need it cannot be predicted.
        alone = room < NEGLIGIBLE
        self.weights = np.divide(1, room, out=np.zeros_like(room), where=~alone)
        self.unpredictable = alone.copy()
        for family, turn in self.turns:
            self.unpredictable[family] = turn**2 @ alone[family] > NEGLIGIBLE
        rank = self.span.shape[1] - np.add.reduceat(alone.astype(np.int64), first)
        self.critical = critical_r(threshold, len(families) - sizes - rank - 1)

        self.edges, self.reach = edges, np.empty(len(edges))
        for block in edge_blocks(edges):
            edges[block] = self._turned_residuals(edges[block])
            self.reach[block] = np.sqrt(self._held_out_squares(edges[block]).max(axis=1))
        self.scales = inverse_norms(edges)
        self.reach *= self.scales

    def among(self, allowed: Ints) -> "LeaveOut":
        """The same folds, with only these edges to choose from."""
        fewer = copy(self)
        fewer.edges, fewer.scales, fewer.reach = self.edges[allowed], self.scales[allowed], self.reach[allowed]
        return fewer

    def predict(self, outcomes: Floats) -> Predictions:
        """`outcomes` is versions x subjects, such as the real outcome and its null versions."""
        left = self._turned_residuals(outcomes)
        unit = left * inverse_norms(left)[:, None]
        shares = self._held_out_squares(unit)
        products = np.zeros((5, *shares.shape))
        sizes = np.zeros((2, *shares.shape), np.int64)
        sums = np.zeros((2, *left.shape))
        edges = (self.edges, self.scales, self.reach)
        folds = (self.bounds, self.weights, self.critical)
        _folds(edges, folds, unit, unit @ self.edges.T, shares, np.argsort(-shares), products, sizes, sums)

        fitted = slopes(*products)[..., self.fold] * np.linalg.norm(left, axis=1)[:, None]
        held_out = np.concatenate([left[None], (fitted * sums).sum(axis=1)]) * self.weights
        for family, turn in self.turns:
            held_out[..., family] = held_out[..., family] @ turn.T
        held_out[..., self.unpredictable] = np.nan
        back = np.argsort(self.order)
        return Predictions(held_out[0][:, back], held_out[1:][..., back], model_sizes(sizes)[..., self.fold[back]])

    def _turned_residuals(self, values: Floats) -> Floats:
        left = row_residuals(values.take(self.order, axis=1), self.span)
        for family, turn in self.turns:
            left[:, family] = left[:, family] @ turn
        return left

    def _held_out_squares(self, rows: Floats) -> Floats:
        """What each fold takes from each row's sum of squares."""
        squares = rows**2
        squares *= self.weights
        return np.add.reduceat(squares, self.bounds[:-1], axis=1) if self.turns else squares


@kernel(fastmath={"reassoc", "contract"})
def _folds(
    edge_arrays: tuple[Floats, Floats, Floats],
    fold_arrays: tuple[Ints, Floats, Floats],
    outcomes: Floats,
    dots: Floats,
    shares: Floats,
    by_share: Ints,
    products: Floats,
    sizes: Ints,
    sums: Floats,
) -> None:
    """Fills, for each unit-length outcome and fold, the training products, the set sizes and the held-out sums.

    A fold that holds the shares a^2 of an edge's sum of squares and b^2 of the outcome's turns the edge's r into
    (r - a.b) / sqrt((1 - a^2)(1 - b^2)), and |a.b| <= reach x b. Folds are visited by falling b, so an edge that can
    no longer cross the threshold is never looked at again. The few that do cross correct the whole-sample sums.
    """
    edges, scales, reach = edge_arrays
    bounds, weights, critical = fold_arrays
    n_edges, n = edges.shape
    low, high = critical.min() * (1 - 1e-9), critical.max() * (1 + 1e-9)
    floor = np.empty(n_edges)
    for e in range(n_edges):
        floor[e] = low * np.sqrt(max(1 - reach[e] ** 2, 0.0))
    near = np.empty(n_edges, np.int64)
    near_r, cross, own = np.empty(n_edges), np.empty(n_edges), np.empty(n_edges)
    whole, changed = np.empty((2, n)), np.empty((2, n))
    whole_products, fold_products = np.empty(5), np.empty(5)

    for v in range(len(outcomes)):
        outcome = outcomes[v]
        b = np.sqrt(shares[v, by_share[v, 0]])
        rest = np.sqrt(max(1 - b * b, 0.0))
        whole.fill(0.0)
        n_near = n_positive = n_negative = 0
        for e in range(n_edges):
            r = dots[v, e] * scales[e]
            if abs(r) > low:
                _add(whole, int(r < 0), edges, e, 1.0)
                n_positive += r > 0
                n_negative += r < 0
            near[n_near], near_r[n_near] = e, r
            n_near += (abs(r) + reach[e] * b >= floor[e] * rest) & (scales[e] > 0)
        _products(whole, outcome, whole_products)

        for g in by_share[v]:
            start, stop = bounds[g], bounds[g + 1]
            if 1 - shares[v, g] <= NEGLIGIBLE:
                continue
            b, rest = np.sqrt(shares[v, g]), np.sqrt(1 - shares[v, g])
            needed = (critical[g] * rest) ** 2
            sizes[0, v, g], sizes[1, v, g] = n_positive, n_negative
            for k in range(n_near):
                cross[k], own[k] = near_r[k], 1.0
            for i in range(start, stop):
                for k in range(n_near):
                    value = edges[near[k], i] * scales[near[k]]
                    cross[k] -= weights[i] * value * outcome[i]
                    own[k] -= weights[i] * value * value
            kept, same = 0, True
            for k in range(n_near):
                e, r = near[k], near_r[k]
                near[kept], near_r[kept] = e, r
                kept += (abs(r) + reach[e] * b >= floor[e] * rest) & (abs(r) - reach[e] * b <= high)
                was, now = abs(r) > low, (cross[k] ** 2 > needed * own[k]) & (own[k] > NEGLIGIBLE)
                if (was != now) | (was & (r * cross[k] < 0)):
                    if same:
                        for side in range(2):
                            for i in range(n):
                                changed[side, i] = whole[side, i]
                        same = False
                    if was:
                        _add(changed, int(r < 0), edges, e, -1.0)
                        sizes[int(r < 0), v, g] -= 1
                    if now:
                        _add(changed, int(cross[k] < 0), edges, e, 1.0)
                        sizes[int(cross[k] < 0), v, g] += 1
            n_near = kept

            if not same:
                _products(changed, outcome, fold_products)
            total, current = (whole_products, whole) if same else (fold_products, changed)
            has_x, has_y = sizes[0, v, g] > 0, sizes[1, v, g] > 0
            xx, yy, xy = total[0] * has_x, total[1] * has_y, total[2] * has_x * has_y
            xo, yo = total[3] * has_x, total[4] * has_y
            for i in range(start, stop):
                x, y = current[0, i] * has_x, current[1, i] * has_y
                sums[0, v, i], sums[1, v, i] = x, y
                xx -= weights[i] * x * x
                yy -= weights[i] * y * y
                xy -= weights[i] * x * y
                xo -= weights[i] * x * outcome[i]
                yo -= weights[i] * y * outcome[i]
            for j, value in enumerate((xx, yy, xy, xo, yo)):
                products[j, v, g] = value


@kernel(fastmath={"contract"})
def _add(sums: Floats, side: int, edges: Floats, edge: int, sign: float) -> None:
    for i in range(sums.shape[1]):
        sums[side, i] += sign * edges[edge, i]


@kernel(fastmath={"reassoc", "contract"})
def _products(sums: Floats, outcome: Floats, out: Floats) -> None:
    xx = yy = xy = xo = yo = 0.0
    for i in range(len(outcome)):
        x, y = sums[0, i], sums[1, i]
        xx += x * x
        yy += y * y
        xy += x * y
        xo += x * outcome[i]
        yo += y * outcome[i]
    out[0], out[1], out[2], out[3], out[4] = xx, yy, xy, xo, yo
