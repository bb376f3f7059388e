"""The per-scan records that each stage hands to the next, as its note `scans`.

A record has `id`, the identifying columns, `tr`, `frames` and `motion` (the measures computed from files).
From the signals stage on it also has `dof`, and from the FC stage on, `parts`: the ids of the runs in it.
"""

from collections.abc import Sequence

from fcverse.core.arrays import Row
from fcverse.core.errors import Infeasible

IDENTITY = ("subject", "visit", "session", "task", "run")


def identity(record: Row) -> Row:
    return {column: record[column] or None for column in IDENTITY}


def left_out(record: Row, of: str, reason: str) -> Row:
    """A row of excluded.tsv."""
    return {"kind": "scan", **identity(record), "left_out_of": of, "reason": reason}


def require_most(kept: Sequence[Row], excluded: Sequence[Row]) -> None:
    """Skip a cell that most scans leave."""
    if not kept and not excluded:
        raise Infeasible("no scan of this parcellation and variant is usable; see excluded.tsv")
    if len(excluded) > len(kept):
        typical = sorted(row["reason"] for row in excluded)[len(excluded) // 2]
        raise Infeasible(
            f"{len(excluded)} of {len(kept) + len(excluded)} scans leave this cell; for example, {typical}"
        )
