"""giga_connectome: denoised parcel series, one variant for each strategy."""

from pathlib import Path

from fcverse.io.derivatives.bids import functional_files
from fcverse.io.derivatives.found import Candidate, Found, column_names
from fcverse.io.headers import read_sidecar


def find_giga_connectome(roots: list[Path]) -> Found:
    found = Found()
    scrubbed = set()
    for root in roots:
        files = [
            file
            for file in functional_files(root)
            if file.suffix == "timeseries" and file["desc"].startswith("denoise")
        ]
        sidecars = {(file.source, file["desc"]): read_sidecar(file.path) for file in files if file.extension == ".json"}
        for file in files:
            if file.extension == ".tsv" and file["seg"]:
                sidecar = sidecars.get((file.source, file["desc"]), {})
                hertz, variant = sidecar.get("SamplingFrequency"), file["desc"].removeprefix("denoise") or "denoised"
                tr = round(1 / hertz, 6) if hertz and isinstance(hertz, int | float) else hertz
                columns = {"mean_fd": sidecar.get("MeanFramewiseDisplacement")}
                found.candidates.append(
                    Candidate(file.path, root, file.acquisition, file.space, tr, variant, file["seg"], columns)
                )
                if sidecar.get("NumberOfVolumesDiscardedByMotionScrubbing"):
                    scrubbed.add(variant)
    for atlas in sorted({one.parcellation for one in found.candidates}):
        if paths := [one.path for one in found.candidates if one.parcellation == atlas and one.path.is_file()]:
            found.parcellations[atlas] = {"parcels": column_names(paths)}
    if scrubbed:
        found.notes.append(
            f"Frames were cut out of {', '.join(sorted(scrubbed))}, and the files do not say which. "
            "Bands and spectral estimators are not valid for such series."
        )
    return found
