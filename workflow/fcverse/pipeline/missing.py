"""The rule for parcels that have no signal in some scans."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcverse.core.arrays import Bools, Row, Texts
from fcverse.core.errors import Infeasible

MOST_MISSING_PERCENT = 10


def missing_parcels(series: NDArray[Any]) -> Bools:
    """Of frames x parcels, the parcels that are constant or have a value that is not finite."""
    return ~np.isfinite(series).all(axis=0) | (series == series[:1]).all(axis=0)


def settle(missing: Sequence[Bools], names: Texts) -> tuple[Bools, list[Row], list[str | None]]:
    """A parcel that too many scans miss is dropped from all; a scan that still misses one is excluded.

    Returns which parcels stay, a row of excluded.tsv for each other one, and for each scan why it leaves, if it does.
    """
    gaps = np.array(missing, bool).reshape(-1, len(names))
    counts = gaps.sum(axis=0)
    stays = 100 * counts <= MOST_MISSING_PERCENT * len(gaps)
    if stays.sum() < 2:
        raise Infeasible(
            f"{(~stays).sum()} of {len(names)} parcels are constant or missing in over {MOST_MISSING_PERCENT}% of scans"
        )
    row = {"kind": "parcel", "left_out_of": "all"}
    dropped = [
        row | {"parcel": name, "reason": f"constant or missing in {count} of {len(gaps)} scans"}
        for name, count in zip(names[~stays].tolist(), counts[~stays], strict=True)
    ]
    lacking = (names[gap & stays] for gap in gaps)
    return stays, dropped, [f"constant or missing parcels: {', '.join(own)}" if len(own) else None for own in lacking]
