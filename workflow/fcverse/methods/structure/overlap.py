"""The overlap of modules with networks or anatomical areas."""

import numpy as np
import pandas as pd

from fcverse.core.arrays import Floats, Ints, Texts


def jaccard_table(modules: Ints, areas: Texts, sizes: Floats) -> pd.DataFrame:
    """For each module and area, the size of their intersection over that of their union.

    Modules count from 1. A parcel whose area is "" belongs to none, but still counts toward its module.
    """
    names, area = np.unique(areas, return_inverse=True)
    shared = np.zeros((modules.max(), len(names)))
    np.add.at(shared, (modules - 1, area), sizes)
    jaccard = shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)
    pairs = pd.MultiIndex.from_product([range(1, len(jaccard) + 1), names.tolist()], names=["module", "area"])
    return pairs.to_frame(index=False).assign(jaccard=jaccard.ravel()).query("area != ''")
