"""The scans on which cells are compared."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TypeVar

Scan = TypeVar("Scan", bound=Hashable)


def shared_scans(kept: Iterable[frozenset[Scan]], max_loss: float) -> frozenset[Scan]:
    """The scans common to as many cells as the allowed loss admits. A cell that lacks one of them is set apart.

    Starting from the fullest cell, the cell that costs the fewest scans joins next; among equals, the commonest set.
    """
    cells = Counter(kept)
    shared = max(cells, key=lambda scans: (len(scans), cells[scans]), default=frozenset[Scan]())
    least = (1 - max_loss) * len(shared) - 1e-9
    waiting = list(cells)
    while waiting := [scans for scans in waiting if least <= len(shared & scans) < len(shared)]:
        shared &= max(waiting, key=lambda scans: (len(shared & scans), cells[scans]))
    return shared


def why_apart(own: frozenset[Scan], shared: frozenset[Scan]) -> str:
    lacking = len(shared - own)
    if not lacking:
        return ""
    return f"set apart: it lacks {lacking} of the {len(shared)} scans that the others share; see verdict.max_loss"
