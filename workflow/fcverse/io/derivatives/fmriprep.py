"""fMRIPrep: preprocessed NIfTI and CIFTI images, with their confounds and brain masks."""

from pathlib import Path

from fcverse.io.derivatives.bids import BidsFile, by_source, functional_files
from fcverse.io.derivatives.found import Candidate, Found

VOLUMES = (".nii", ".nii.gz")


def find_fmriprep(roots: list[Path]) -> Found:
    found = Found()
    for root in roots:
        files = functional_files(root)
        confounds = by_source(filter(_is_confounds, files))
        masks = {(file.acquisition, file.space): file.path for file in files if _is_mask(file)}
        for file in filter(_is_scan, files):
            if file["echo"] or file["part"] not in {"", "mag"}:
                found.passed_over["a single echo or a phase image"].append(file.path)
                continue
            columns = {"confounds_path": confounds.get(file.source)}
            if file.extension in VOLUMES:
                columns["mask_path"] = masks.get((file.acquisition, file.space))
            variant = file["desc"] if "AROMA" in file["desc"] else ""
            found.candidates.append(
                Candidate(file.path, root, file.acquisition, file.space, None, variant, "", columns)
            )
    return found


def _is_scan(file: BidsFile) -> bool:
    if file.extension == ".dtseries.nii":
        return file.suffix == "bold" and file["desc"] in {"", "preproc"}
    if file.suffix == "preproc":  # before fMRIPrep 1.2
        return file.extension in VOLUMES and not file["variant"]
    return (
        file.extension in VOLUMES and file.suffix == "bold" and (file["desc"] == "preproc" or "AROMA" in file["desc"])
    )


def _is_confounds(file: BidsFile) -> bool:
    return file.extension == ".tsv" and "confounds" in (file["desc"], file.suffix)


def _is_mask(file: BidsFile) -> bool:
    return file.extension in VOLUMES and (
        file.suffix == "brainmask" or (file.suffix, file["desc"]) == ("mask", "brain")
    )
