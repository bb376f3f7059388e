"""fMRIPrep and nibabies: preprocessed images, with their confounds and brain masks, and ICA-AROMA's images."""

from collections import defaultdict
from pathlib import Path

from fcverse.io.bids import BidsFile, stated_tr
from fcverse.io.derivatives.denoising import SourceDenoising, regressed
from fcverse.io.derivatives.folders import by_source, confound_tables, functional_files, header
from fcverse.io.derivatives.found import FoundScan, ScanSearch

VOLUMES = (".nii", ".nii.gz")
AROMA_GRIDS = ("MNI152NLin6Asym_res-2", "MNI152NLin6Asym_res-02")
"""fMRIPrep's AROMA image lies on this grid, though its name gives no resolution."""
NO_IMAGE = (
    "a run with no preprocessed BOLD image, which fMRIPrep does not write with `--level minimal` or `--level "
    "resampling`, or when it fails; run it again with `--level full`"
)


def find_fmriprep(roots: list[Path]) -> ScanSearch:
    """fMRIPost-AROMA writes a folder of its own, whose images take the confounds of the fMRIPrep folder given too."""
    search, files = ScanSearch(), {root: functional_files(root) for root in roots}
    everywhere = confound_tables(file for root in reversed(roots) for file in files[root])
    for root in roots:
        confounds = everywhere | confound_tables(files[root])
        components = confounds | by_source(file for file in files[root] if _lists_components(file))
        masks = {(file.acquisition, file.version): file.path for file in files[root] if _is_mask(file)}
        images = _without_single_echoes(list(filter(_is_scan, files[root])), search)
        plain = by_source(file for file in images if not _aroma(file))
        versions = {file.version for file in images if not _aroma(file)}
        for file in images:
            version, tr, denoising = file.version, None, SourceDenoising()
            if variant := _aroma(file):
                moved = (version.replace("MNI152NLin6Asym", grid) for grid in AROMA_GRIDS)
                version = next((other for other in moved if other in versions), version)
                tr = (stated_tr(plain.get(file.source, file.path)) or [None])[0]
                denoising = _removed_by_aroma(components.get(file.source))
            columns = {"confounds_path": confounds.get(file.source)}
            if file.extension in VOLUMES:
                columns["mask_path"] = masks.get((file.acquisition, version))
            search.scans.append(
                FoundScan(file.path, root, file.acquisition, version, "image", tr, variant, denoising, columns=columns)
            )
    with_image = {file.source for root in roots for file in files[root] if _is_scan(file)}
    references = by_source(file for root in roots for file in files[root] if _is_reference(file))
    search.passed_over[NO_IMAGE] += [path for run, path in (references | everywhere).items() if run not in with_image]
    return search


def _without_single_echoes(images: list[BidsFile], search: ScanSearch) -> list[BidsFile]:
    """An image keeps `echo-N` in its name if only that echo was processed, and in old releases. Then it is the scan."""
    alike = defaultdict[object, list[BidsFile]](list)
    for file in images:
        if file["part"] in {"", "mag"}:
            alike[file.source, file.version, _aroma(file)].append(file)
        else:
            search.passed_over["a phase image"].append(file.path)
    kept = []
    for group in alike.values():
        for file in group:
            if file["echo"] and len({other["echo"] for other in group}) > 1:
                search.passed_over["a single echo of several"].append(file.path)
            else:
                kept.append(file)
    return kept


def _removed_by_aroma(table: Path | None) -> SourceDenoising:
    if table and table.is_file() and table.suffix == ".csv":  # one line with the numbers of the noise components
        return regressed([f"aroma_motion_{number}" for number in "".join(header(table)).split(",") if number])
    noise = [name for name in header(table) if name.startswith("aroma_motion")] if table else []
    return regressed(noise) if noise else SourceDenoising("ICA-AROMA")


def _aroma(file: BidsFile) -> str:
    name = file["desc"] or file["variant"]
    return name if "AROMA" in name or name.endswith("aggrDenoised") else ""


def _lists_components(file: BidsFile) -> bool:
    return (file.suffix, file.extension) == ("AROMAnoiseICs", ".csv") or (
        (file["desc"], file.suffix, file.extension) == ("aroma", "timeseries", ".tsv")
    )


def _is_scan(file: BidsFile) -> bool:
    if file.extension == ".dtseries.nii":
        return file.suffix == "bold" and file["desc"] in {"", "preproc"}
    if file.extension.endswith(".func.gii"):
        return bool(file["space"]) and file["desc"] in {"", "preproc"} and file.suffix != "boldmap"
    if file.suffix == "preproc":  # before fMRIPrep 1.2
        return file.extension in VOLUMES and (not file["variant"] or bool(_aroma(file)))
    return file.extension in VOLUMES and file.suffix == "bold" and (file["desc"] == "preproc" or bool(_aroma(file)))


def _is_reference(file: BidsFile) -> bool:
    """Every run has one, at every `--level`."""
    return file.suffix == "boldref" and bool(file["task"]) and file.extension in VOLUMES


def _is_mask(file: BidsFile) -> bool:
    return file.extension in VOLUMES and (
        file.suffix == "brainmask" or (file.suffix, file["desc"]) == ("mask", "brain")
    )
