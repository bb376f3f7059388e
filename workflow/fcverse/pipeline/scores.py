"""The stages that score a cell, and that describe a parcellation's sample."""

from dataclasses import dataclass, field
from typing import Any

from fcverse.engine.jobs import Cost, Size, Stage
from fcverse.engine.results import Result, Writer
from fcverse.methods.scores.options import ScoreOptions
from fcverse.methods.scores.scored import Scored
from fcverse.pipeline.graphs import similarity_mb
from fcverse.pipeline.records import scans_of
from fcverse.pipeline.sheets import Sheet
from fcverse.stats.design import Design


@dataclass(frozen=True)
class ScoringSpec:
    """What every score of a cell depends on."""

    sheet: Sheet
    parcels: dict[str, list[Any]]
    """The columns of the parcel table."""
    scores: ScoreOptions
    seed: int
    nodal: int = field(default=0, compare=False)


@dataclass(frozen=True)
class SampleSpec:
    sheets: dict[str, Sheet]
    """By variant."""
    scores: ScoreOptions
    seed: int


def _seconds(options: ScoreOptions, size: Size, features: int, resampled: int) -> float:
    """For ICC and QC-FC, their resamples, and fingerprints from a similarity matrix."""
    mixed = any(model.startswith("lmm") for model in options.icc_models)
    draws = len(options.icc_models) * options.bootstraps + options.permutations
    seconds = 0.03 + size.scans * features * 7e-8 + size.scans**2 * 4e-7
    seconds += draws * min(features, options.sample_edges) * (1e-8 + size.scans * 3e-11)
    return seconds + mixed * 2e-5 * (features + options.bootstraps * resampled)


def _edge_cost(spec: ScoringSpec, size: Size) -> Cost:
    seconds = _seconds(spec.scores, size, size.edges, min(size.edges, 100)) + size.scans**2 * size.edges * 2.5e-11
    memory = min(size.scans * size.edges * 2e-5, 350) + size.edges * 4e-4 + 4 * similarity_mb(size)
    return Cost(seconds, memory, similarity_mb(size) + size.edges * 6e-5)


def _graph_cost(spec: ScoringSpec, size: Size) -> Cost:
    features = 7 + spec.nodal * size.parcels
    seconds = _seconds(spec.scores, size, features, 7 + spec.nodal * min(size.parcels, 100))
    return Cost(seconds, 5 * similarity_mb(size) + size.scans * features * 3e-5, (size.scans + features) * 4e-4)


EDGE_SCORES = Stage("edge_scores", _edge_cost)
GRAPH_SCORES = Stage("graph_scores", _graph_cost)
SAMPLE = Stage[SampleSpec]("sample", lambda _, size: Cost(0.05 + size.scans * 5e-4, 0, size.scans * 2e-4))


def store_cell(out: Writer, scored: Scored, source: Result, design: Design, options: ScoreOptions) -> None:
    """Its scores, and from the result that was scored, which scans and parcels they are of."""
    records = scans_of(source)
    flags = {
        "unequal_lengths": bool(design.length_covariate(options.dof_tolerance)),
        "low_dof": any(record.low_dof for record in records),
        "parcel_mean_gsr": any(record.global_signal == "parcel mean" for record in records),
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
