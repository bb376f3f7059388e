"""The distance correlation of Székely, Rizzo and Bakirov (2007), in T log T steps for each pair of parcels.

With a_st = |x_s - x_t|, b_st likewise, and a_t, b_t their row sums, the squared distance covariance is

    sum a_st b_st / T^2  -  2 sum a_t b_t / T^3  +  sum a_t x sum b_t / T^4.

Only the first sum is costly. With the frames in order of x, it is 2 sum x_t (2 e_t - b_t), where e_t sums b_st over the
earlier frames s. That follows from the count and the sum of the earlier y that rank below y_t, which a tree keeps.
"""

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.kernels import kernel
from fcverse.core.lanes import load, store
from fcverse.methods.connectivity.scan import Estimate, Scan

BRANCHES = 8
LATER = -np.triu(np.ones((BRANCHES, BRANCHES), np.int64), 1)
"""Row b has all bits set for the branches after b."""


def distance_correlation(scan: Scan) -> Estimate:
    """Series are rounded to whole parts of their range (2^41 of them at 1,200 frames), so that one 64-bit integer
    holds both a sum of values and their count."""
    frames = len(scan.series)
    count_bits = frames.bit_length()
    rows = np.ascontiguousarray((scan.series - scan.series.min(axis=0)).T)
    rows = np.rint(rows / rows.max(axis=1, keepdims=True) * (2 ** (63 - 2 * count_bits) - 1)).astype(np.int64)
    order = np.argsort(rows, axis=1)
    ranks, ordered = np.argsort(order, axis=1), np.take_along_axis(rows, order, axis=1)
    sums = ordered * (2 * np.arange(1, frames + 1) - frames) - 2 * ordered.cumsum(axis=1) + rows.sum(axis=1)[:, None]
    sums = np.take_along_axis(sums, ranks, axis=1).astype(np.float64)
    products = 4 * _earlier_sums(rows, order, ranks, count_bits, LATER) - 2 * rows @ sums.T
    covariance = np.triu(products - 2 * sums @ sums.T / frames + np.outer(*[sums.mean(axis=1)] * 2))
    sd = np.sqrt(covariance.diagonal())
    return Estimate(np.sqrt(np.clip((covariance + covariance.T) / np.outer(sd, sd), 0, 1)))


@kernel()
def _earlier_sums(rows: Ints, order: Ints, ranks: Ints, count_bits: int, later: Ints) -> Floats:
    """The sum of x_t e_t, for each row x and each row y from it on.

    A rank's digits in base 8 lead through the tree. Each branch holds the total of the branches before it in its node,
    so the total below a rank is one entry from each level, and a new value is added to one run in each.
    """
    parcels, frames = rows.shape
    levels = (count_bits + 2) // 3
    tree, found = np.empty(levels * (frames + BRANCHES), np.int64), np.zeros((parcels, parcels))
    for x in range(parcels):
        for y in range(x, parcels):
            tree[:] = 0
            total, earlier = 0.0, 0
            for t in range(frames):
                frame = np.uint64(order[x, t])
                value, rank, lower, start = rows[y, frame], ranks[y, frame], 0, 0
                for _ in range(levels):
                    lower += tree[np.uint64(start + rank)]
                    node = start + (rank & -BRANCHES)
                    added = load(later, (rank & 7) * BRANCHES, BRANCHES) & (value << count_bits | 1)
                    store(tree, node, load(tree, node, BRANCHES) + added)
                    rank, start = rank >> 3, start + (frames | 7) + 1
                count = lower & ((1 << count_bits) - 1)
                total += float(rows[x, frame]) * (value * (2 * count - t) - 2 * (lower >> count_bits) + earlier)
                earlier += value
            found[x, y] = total
    return found
