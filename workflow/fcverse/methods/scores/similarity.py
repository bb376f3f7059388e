"""The correlation between the edge vectors of every two scans."""

from collections.abc import Callable, Iterator

import numpy as np

from fcverse.core.arrays import Floats

BATCH = 2**23
"""Values multiplied at a time: enough that adding to a large product costs little beside forming it."""


def similarity(blocks: Callable[[], Iterator[Floats]]) -> Floats:
    """Scans x scans, from blocks of scans x consecutive edges. A scan whose edges are all equal has NaN.

    Each scan's mean over the first block is subtracted throughout. That changes no correlation, and it keeps the
    sums of products from cancelling.
    """
    count, products, sums, origin = 0, np.zeros((0, 0)), np.zeros(0), np.zeros((0, 1))
    for block in blocks():
        width = max(1, BATCH // max(len(block), 1))
        for start in range(0, block.shape[1], width):
            part = block[:, start : start + width].astype(np.float64)
            if not count:
                products, sums = np.zeros((len(part), len(part))), np.zeros(len(part))
                origin = part.mean(axis=1, keepdims=True)
            part -= origin
            products += part @ part.T
            sums += part.sum(axis=1)
            count += part.shape[1]
    products -= np.outer(sums, sums / count)
    squares = products.diagonal()
    norm = np.sqrt(np.where(squares > 1e-22 * count * origin[:, 0] ** 2, squares, np.nan))
    products /= norm
    products /= norm[:, None]
    return np.clip(products, -1, 1, out=products)
