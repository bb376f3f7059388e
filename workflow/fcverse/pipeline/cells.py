"""Stores a scored cell."""

from collections.abc import Mapping, Sequence
from typing import Any

from fcverse.core.arrays import Row
from fcverse.engine.results import Result, Writer
from fcverse.methods.scores.scored import Scored
from fcverse.stats.design import Design


def store_cell(out: Writer, scored: Scored, source: Result, design: Design, options: Mapping[str, Any]) -> None:
    """Its scores, and from the result that was scored, which scans and parcels they are of."""
    records: Sequence[Row] = source.note("scans")
    flags = {
        "unequal_lengths": bool(design.length_covariate(options["dof_tolerance"])),
        "low_dof": any(record.get("low_dof") for record in records),
        "parcel_mean_gsr": any(record["global_signal"] == "parcel mean" for record in records),
    }
    low, high = source.note("band")
    summary = {
        "n_scans": len(records),
        "dof": design.dof.min(),
        "flags": [flag for flag, is_so in flags.items() if is_so],
    }
    summary |= {"n_parcels": len(source.note("parcels")["names"]), "band_low": low, "band_high": high}
    out.note("cell", summary)
    out.note("scans", records)
    out.note("parcels", source.note("parcels"))
    out.tables(scored.tables, scored.notes)
    for name, values in scored.arrays.items():
        out.array(name, values)
