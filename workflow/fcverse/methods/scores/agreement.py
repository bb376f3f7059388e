"""How far two estimators agree on the weights of edges."""

from collections.abc import Sequence

import numpy as np

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible
from fcverse.methods.scores.features import known_mean
from fcverse.stats.correlation import pearson, ranks


def edge_agreement(first: Sequence[Floats], second: Sequence[Floats]) -> dict[str, float]:
    """A row of `estimator_agreement`, from the upper triangles of the same scans, which are read one at a time.

    Correlations run over edges: in each scan and then averaged, and (`group_`) between the two mean matrices.
    """
    if not len(first):
        raise Infeasible("the two estimators share no scan")
    sums, each = np.zeros((2, len(first[0]))), []
    for a, b in zip(first, second, strict=True):
        sums += (a, b)
        each.append(_correlations(a, b))
    values = [*known_mean(np.array(each), axis=0).tolist(), *_correlations(*sums), len(each)]
    return dict(zip(("pearson_r", "spearman_r", "group_pearson_r", "group_spearman_r", "n_scans"), values, strict=True))


def _correlations(a: Floats, b: Floats) -> tuple[float, float]:
    return pearson(a, b), pearson(ranks(a), ranks(b))
