"""giga_connectome: denoised parcel series and their correlation matrices, one variant for each strategy."""

import re
from pathlib import Path
from typing import Any

from fcverse.io.bids import BidsFile, read_sidecar
from fcverse.io.derivatives.denoising import MOTION_24, TISSUES, SourceDenoising, expanded, regressed
from fcverse.io.derivatives.folders import functional_files, longest_header
from fcverse.io.derivatives.found import FoundScan, ParcelSource, ScanSearch

_SIZE_AND_STRATEGY = [
    re.compile(r"(.*?)((?:Simple|Scrubbing\.?\d|Acompcor50|Icaaroma)(?:\+?[gG]sr)?)"),
    re.compile(r"(\d+Parcels\d+Networks|\d+dimensions|\d+|ROI)([A-Z].*)"),
]
"""0.5 runs the atlas's size and the strategy together in `desc-`. Either a preset or a known size divides them."""


def find_giga_connectome(roots: list[Path]) -> ScanSearch:
    search, scrubbed = ScanSearch(), set()
    for root in roots:
        files = functional_files(root)
        sidecars = {
            (file.source, file["desc"]): file.path
            for file in files
            if (file.suffix, file.extension) == ("timeseries", ".json")
        }
        for file in files:
            if not (names := _parcellation_and_variant(file)):
                continue
            path = sidecars.get((file.source, file["desc"])) or sidecars.get((file.source, ""))
            sidecar, (parcellation, variant) = read_sidecar(path) if path else {}, names
            hertz = sidecar.get("SamplingFrequency")
            scan = FoundScan.parcellated(
                file,
                root,
                tr=round(1 / hertz, 6) if hertz and isinstance(hertz, int | float) else hertz,
                variant=variant,
                denoising=_denoising(sidecar, variant.casefold()),
                parcellation=parcellation,
                mean_fd=sidecar.get("MeanFramewiseDisplacement"),
            )
            search.scans.append(scan)
            if sidecar.get("NumberOfVolumesDiscardedByMotionScrubbing", variant.startswith("Scrubbing")):
                scrubbed.add(variant)
    for name in sorted({scan.parcellation for scan in search.scans}):
        series = [scan.path for scan in search.scans if scan.parcellation == name and scan.holds == "series"]
        search.parcellations[name] = ParcelSource(labels=tuple(longest_header(series)))
    if scrubbed:
        search.notes.append(
            f"Frames were cut out of {', '.join(sorted(scrubbed))}, and the files do not say which. "
            "Bands and spectral estimators are not valid for such series."
        )
    return search


def _parcellation_and_variant(file: BidsFile) -> tuple[str, str] | None:
    wanted = file.suffix == "timeseries" or (file.suffix, file["meas"]) == ("relmat", "PearsonCorrelation")
    if not wanted or file.extension != ".tsv" or file["feature"] or file["stat"]:
        return None
    if file["seg"] and file["desc"].startswith("denoise"):
        return file["seg"], file["desc"].removeprefix("denoise") or "denoised"
    match = next(filter(None, (rule.fullmatch(file["desc"]) for rule in _SIZE_AND_STRATEGY)), None)
    return ("_".join(filter(None, [file["atlas"], match[1]])), match[2]) if match and file["atlas"] else None


def _denoising(sidecar: dict[str, Any], strategy: str) -> SourceDenoising:
    """0.5 lists no regressors, so its presets are counted from their definitions, without the cosines."""
    steps = ["scrubbing"] if strategy.startswith("scrubbing") else []
    listed, components = sidecar.get("ConfoundRegressors"), sidecar.get("ICAAROMANoiseComponents")
    if isinstance(listed, list):
        # The sidecar lists the components whenever fMRIPrep ran AROMA, whether or not the strategy removed them.
        removed = components if "aroma" in strategy and isinstance(components, list) else []
        return regressed([str(name) for name in (*listed, *removed)], *steps)
    if not strategy.startswith(("simple", "scrubbing")):
        return SourceDenoising({"acompcor50": "aCompCor", "icaaroma": "ICA-AROMA"}.get(strategy, ""))
    tissues = expanded(TISSUES) if steps else TISSUES
    global_signal = ["global_signal"] if strategy.endswith("gsr") else []
    return regressed([*MOTION_24, *tissues, *global_signal], *steps)
