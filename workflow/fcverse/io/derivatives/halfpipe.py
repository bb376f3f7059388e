"""HALFpipe: denoised parcel series, one variant for each feature."""

from pathlib import Path

from fcverse.io.derivatives.bids import functional_files
from fcverse.io.derivatives.found import Candidate, Found
from fcverse.io.headers import read_sidecar


def find_halfpipe(roots: list[Path]) -> Found:
    """The sidecar's SamplingFrequency is not used, because HALFpipe writes seconds there."""
    found = Found()
    for root in roots:
        for file in functional_files(root):
            if (file.suffix, file.extension) == ("timeseries", ".tsv") and file["feature"] and file["atlas"]:
                sidecar = read_sidecar(file.path.with_suffix(".json"))
                tr, columns = sidecar.get("RepetitionTime"), {"mean_fd": sidecar.get("FDMean")}
                found.candidates.append(
                    Candidate(
                        file.path, root, file.acquisition, file.space, tr, file["feature"], file["atlas"], columns
                    )
                )
                found.parcellations[file["atlas"]] = {}
    return found
