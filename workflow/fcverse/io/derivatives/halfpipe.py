"""HALFpipe: denoised parcel series and their correlation matrices, one variant for each feature."""

import re
from pathlib import Path
from typing import Any

from fcverse.core.errors import InputError
from fcverse.io.bids import BidsFile, read_sidecar, sidecar_path
from fcverse.io.derivatives.denoising import MOTION_24, TISSUES, SourceDenoising, expanded, regressed
from fcverse.io.derivatives.folders import confound_tables, functional_files, header
from fcverse.io.derivatives.found import FoundScan, ScanSearch

USUAL_COLUMNS = [
    *MOTION_24,
    *expanded([*TISSUES, "global_signal"]),
    *(f"{kind}_comp_cor_{number:02}" for kind in "acwt" for number in range(5)),
    "framewise_displacement",
]
"""Those that fMRIPrep writes for every scan, among which patterns are matched when its table is not at hand."""


def find_halfpipe(roots: list[Path]) -> ScanSearch:
    """The sidecar's SamplingFrequency is not used, because HALFpipe writes seconds there."""
    search = ScanSearch()
    for root in roots:
        files = [file for file in functional_files(root) if file["feature"] and file["atlas"] and _holds(file)]
        confounds = confound_tables(functional_files(root.with_name("fmriprep"))) if files and root.name else {}
        for file in files:
            of_series = file.path.with_name(file.path.name.replace("desc-correlation_matrix", "timeseries"))
            sidecar = read_sidecar(sidecar_path(of_series)) | read_sidecar(sidecar_path(file.path))
            scan = FoundScan.parcellated(
                file,
                root,
                tr=sidecar.get("RepetitionTime"),
                variant=file["feature"],
                denoising=_denoising(sidecar, confounds.get(file.source), sidecar_path(file.path)),
                parcellation=file["atlas"],
                mean_fd=sidecar.get("FDMean"),
            )
            search.scans.append(scan)
    return search


def _holds(file: BidsFile) -> bool:
    wanted = file.suffix == "timeseries" or (file["desc"], file.suffix) == ("correlation", "matrix")
    return wanted and file.extension == ".tsv"


def _denoising(sidecar: dict[str, Any], confounds: Path | None, place: Path) -> SourceDenoising:
    """The setting lists patterns, so the number of regressors follows from the scan's own confounds table."""
    if not isinstance(setting := sidecar.get("Setting"), dict):
        return SourceDenoising()
    columns = (header(confounds) if confounds else []) or USUAL_COLUMNS
    aroma = [name for name in columns if name.startswith("aroma_motion")] if setting.get("ICAAROMA") else []
    steps = ["ICA-AROMA"] * bool(setting.get("ICAAROMA") and not aroma)
    try:
        patterns = [re.compile(pattern) for pattern in setting.get("ConfoundsRemoval") or []]
    except (re.error, TypeError) as error:
        raise InputError(f"{place}: ConfoundsRemoval is no list of patterns ({error}). Copy the file again.") from None
    possible = [*columns, "motion_outlier00"]  # a scan with no outlier has no such column, but is of the same variant
    return regressed([*aroma, *(name for name in possible if any(one.fullmatch(name) for one in patterns))], *steps)
