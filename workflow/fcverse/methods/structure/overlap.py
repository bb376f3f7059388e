"""The overlap of modules with networks or anatomical areas."""

import numpy as np

from fcverse.core.arrays import Floats, Ints, Row, Texts


def jaccard_rows(modules: Ints, areas: Texts, sizes: Floats) -> list[Row]:
    """For each module and area, the size of their intersection over that of their union.

    Modules count from 1. A parcel whose area is "" belongs to none, but still counts toward its module.
    """
    names, area = np.unique(areas, return_inverse=True)
    shared = np.zeros((modules.max(), len(names)))
    np.add.at(shared, (modules - 1, area), sizes)
    jaccard = shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)
    return [
        {"module": module, "area": name, "jaccard": value}
        for module, values in enumerate(jaccard.tolist(), start=1)
        for name, value in zip(names.tolist(), values, strict=True)
        if name
    ]
