"""Reads the files of a study that cannot be planned, so that `fcverse check` reports all its faults in one round."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fcverse.core.problems import Problems
from fcverse.core.registry import Level
from fcverse.io.motion_units import MOTION_FORMATS
from fcverse.io.rows import no_file_reason
from fcverse.methods.connectivity.registry import ESTIMATORS
from fcverse.methods.signals.registry import BANDS, Exclusion
from fcverse.pipeline.pipeline import Pipeline
from fcverse.pipeline.plan import Plan
from fcverse.pipeline.survey import survey
from fcverse.study.axes import DECLARED
from fcverse.study.grid import Axes
from fcverse.study.scans import ScanRow
from fcverse.study.study import Study


def survey_sound_part(study: Study, problems: Problems) -> None:
    """Survey the rows and parcellations that could be understood, under each denoising and the plainest pipeline."""
    multiverse, config = study.multiverse, study.config
    if multiverse is None:
        return
    problems.add(*multiverse.axes.faults)
    rows = _sound_rows(multiverse.cohort.rows)
    if any(row.recording and not rows[row.index].recording for row in multiverse.cohort.rows if row.index in rows):
        config = config.model_copy(update={"exclude": Exclusion()})
    parcellations = {}
    for name, parcels in (multiverse.parcellations | multiverse.without_table).items():
        if own := [rows[row.index] for row in parcels.rows if row.index in rows]:
            parcellations[name] = replace(parcels, rows=own)
    if config.simulate or not parcellations:
        return
    sound = replace(
        multiverse,
        cohort=replace(multiverse.cohort, rows=list(rows.values())),
        parcellations=parcellations,
        axes=replace(
            multiverse.axes, parcellation=list(parcellations), metric={}, others=_plain_levels(multiverse.axes)
        ),
    )
    with problems.caught():
        plan = Plan(study.root)
        Pipeline(plan, config, sound)
        survey(plan, sound, config.respiration)


def _plain_levels(axes: Axes) -> dict[str, list[Level[Any]]]:
    """One band and one estimator, and none of the optional axes or those of graphs."""
    none: dict[str, list[Level[Any]]] = {axis: [] for axis in axes.others if not DECLARED[axis].optional}
    return none | {BANDS.axis: [BANDS.resolve("none")], ESTIMATORS.axis: [ESTIMATORS.resolve("pearson")]}


def _sound_rows(rows: list[ScanRow]) -> dict[int, ScanRow]:
    """By index, the rows that can be read and repeat no other, without the further files that cannot be."""
    sound, taken = {}, set[tuple[object, ...]]()
    for row in rows:
        scan = row.parcellation, row.id, row.variant, row.estimator
        file = row.parcellation, row.path, row.variable, row.storage.slice if row.storage else 0
        if row.is_readable and taken.isdisjoint([scan, file]):
            taken.update([scan, file])
            has_format = "motion_path" not in row.recording and not row.motion_format
            has_format |= row.motion_format in MOTION_FORMATS
            whole = has_format and not any(no_file_reason(Path(path)) for path in row.recording.values())
            mask = "" if no_file_reason(Path(row.mask)) else row.mask
            sound[row.index] = replace(row, recording=row.recording if whole else {}, mask=mask)
    return sound
