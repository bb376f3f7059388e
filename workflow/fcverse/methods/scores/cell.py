"""The steps that scoring edges and scoring graph metrics share."""

from collections.abc import Mapping
from typing import Any

from fcverse.core.arrays import Floats, Tables
from fcverse.core.errors import Infeasible
from fcverse.methods.scores import fingerprint, qcfc
from fcverse.methods.scores.reliability import Reliability
from fcverse.methods.scores.scored import Scored
from fcverse.stats.design import Design


def start(
    similarity: Floats, design: Design, options: Mapping[str, Any], seed: int
) -> tuple[Scored, Reliability | None, qcfc.Qcfc | None]:
    """Score the fingerprint, and set up the other two scores. One that the design cannot give gets a note."""
    scored, reliability, motion = Scored(), None, None
    try:
        reliability = Reliability(design, options, seed)
    except Infeasible as reason:
        scored.leave_empty(reason, "icc")
    try:
        motion = qcfc.Qcfc(design, options, seed)
    except Infeasible as reason:
        scored.leave_empty(reason, *qcfc.TABLES)
    try:
        scored.add(fingerprint.fingerprint_tables(similarity, design, options))
    except Infeasible as reason:
        scored.leave_empty(reason, *fingerprint.TABLES)
    return scored, reliability, motion


def of_metric(metric: str, tables: Tables) -> Tables:
    return {table: [{"metric": metric, **row} for row in rows] for table, rows in tables.items()}
