"""XCP-D: denoised parcel series and correlation matrices, with the motion and the censoring flags of all frames."""

from dataclasses import replace
from pathlib import Path

from fcverse.io.atlases.options import AtlasSource
from fcverse.io.bids import Acquisition, BidsFile, parse_name, read_sidecar, sidecar_path
from fcverse.io.confounds import is_prefiltered
from fcverse.io.derivatives.denoising import MOTION_24, TISSUES, SourceDenoising, expanded, regressed
from fcverse.io.derivatives.folders import by_source, functional_files, header
from fcverse.io.derivatives.found import FoundScan, ParcelSource, ScanSearch

MODELS = {
    "none": [],
    "gsr_only": ["global_signal"],
    "24P": MOTION_24,
    "27P": [*MOTION_24, *TISSUES, "global_signal"],
    "36P": [*MOTION_24, *expanded([*TISSUES, "global_signal"])],
}
"""The nuisance models whose regressors are the same in every scan, for a folder that has lost its design files."""
ATLAS_FOLDERS = ("atlases", "sourcedata/atlases", "derivatives/atlases")
"""Where its releases keep their copies of the atlases."""


def find_xcpd(roots: list[Path]) -> ScanSearch:
    """Each run of XCP-D is one variant, named after its nuisance model, or after its folder if that is not enough."""
    search, runs = ScanSearch(), dict[Path, list[FoundScan]]()
    for root in roots:
        files = functional_files(root)
        hashes = sorted({file["hash"] for file in files if _holds(file)})
        for one in hashes:  # the multiverse layout tells the runs in one folder apart by `hash-`
            own = [file for file in files if len(hashes) == 1 or file["hash"] in ("", one)]
            runs[root / one if len(hashes) > 1 else root] = _scans(root, own, search)
    models = [model for scans in runs.values() for model in {scan.variant for scan in scans}]
    names = _distinct_names(list(runs)) if len(set(models)) < len(models) else {}
    search.scans = [
        replace(scan, variant=names.get(run, scan.variant)) for run, scans in runs.items() for scan in scans
    ]
    tables = [path for scan in search.scans if isinstance(path := scan.columns["confounds_path"], Path)]
    if any(is_prefiltered(path, header(path)) for path in dict.fromkeys(tables)):
        search.motion = "mean_filtered_fd"
        search.notes.append("XCP-D saved the motion already filtered, so the study's motion is mean_filtered_fd.")
    return search


def _distinct_names(folders: list[Path]) -> dict[Path, str]:
    """The last part of their paths that tells them all apart, as two folders may both be called `xcp_d`."""
    for up in range(1, min(len(folder.parts) for folder in folders)):
        if len(set(names := [folder.parts[-up] for folder in folders])) == len(folders):
            return dict(zip(folders, names, strict=True))
    return {folder: f"{folder.name}_{number}" for number, folder in enumerate(folders, start=1)}


def _scans(root: Path, files: list[BidsFile], search: ScanSearch) -> list[FoundScan]:
    motion, outliers, designs = (
        by_source(file for file in files if (file.suffix, file.extension) == (suffix, ".tsv"))
        for suffix in ("motion", "outliers", "design")
    )
    sidecars = by_source(file for file in files if (file["desc"], file.extension) == ("denoised", ".json"))
    about = {source: read_sidecar(path) for source, path in sidecars.items()}
    # A CIFTI run holds each series and matrix twice, and only the CIFTI file's name has `den-`. The text wins, since
    # it comes later here.
    ranked = sorted(filter(_holds, files), key=lambda file: file.extension == ".tsv")
    ranked = [replace(file, entities=file.entities | {"den": ""}) for file in ranked]
    wanted = {(file.source, file.version, _atlas(file), _holds(file)): file for file in ranked}.values()
    joined = {parts for file in wanted for parts in _joins(file)}
    scans = []
    for file in wanted:
        if file.acquisition in joined:
            if _holds(file) == "series":
                search.passed_over["runs joined together"].append(file.path)
            continue
        sidecar = about.get(file.source) or read_sidecar(sidecar_path(file.path))
        model = model if isinstance(model := sidecar.get("NuisanceParameters"), str) else ""
        design = header(designs[file.source]) if file.source in designs else []
        scan = FoundScan.parcellated(
            file,
            root,
            tr=sidecar.get("RepetitionTime"),
            variant=f"xcpd_{model}" if model else "xcpd",
            denoising=regressed(design or MODELS[model]) if design or model in MODELS else SourceDenoising(model),
            parcellation=_atlas(file),
            columns={"confounds_path": motion.get(file.source), "outliers_path": outliers.get(file.source)},
        )
        scans.append(scan)
        if _atlas(file) not in search.parcellations:
            search.parcellations[_atlas(file)] = _parcels(root, _atlas(file))
    if any(sidecar.get("SoftwareFilters") for sidecar in about.values()):
        search.notes.append(f"XCP-D has already filtered the series in {root}.")
    return scans


def _atlas(file: BidsFile) -> str:
    return file["atlas"] or file["seg"]


def _holds(file: BidsFile) -> str:
    """`series`, `matrix` or nothing. A `desc-` marks another tool's file, or a matrix of only some of the frames."""
    if not _atlas(file) or file["feature"] or file["desc"] or file["meas"]:
        return ""
    if file.suffix == "timeseries" and file.extension in {".tsv", ".ptseries.nii"} and file["stat"] in {"", "mean"}:
        return "series"
    matrix = file.extension == ".pconn.nii" or (file.extension == ".tsv" and file.suffix in {"relmat", "conmat"})
    return "matrix" if matrix and (file["stat"] or file["measure"]) in {"", "pearsoncorrelation"} else ""


def _joins(file: BidsFile) -> list[Acquisition]:
    """The names under which XCP-D would join this run with others: its own, less the run, the direction or both."""
    less = (
        tuple(pair for pair in file.acquisition if pair[0] not in gone) for gone in (["run"], ["dir"], ["run", "dir"])
    )
    return [acquisition for acquisition in less if acquisition != file.acquisition]


def _parcels(root: Path, atlas: str) -> ParcelSource:
    """XCP-D keeps a copy of each atlas. A volume gives the centroids too."""
    paths = [path for place in ATLAS_FOLDERS for path in sorted((root / place).rglob("*_dseg.*"))]
    own = {file.extension: file.path for file in map(parse_name, paths) if atlas in (file["atlas"], file["seg"])}
    if ".tsv" in own and ".nii.gz" in own:
        return ParcelSource(AtlasSource(path=[str(own[".nii.gz"])], labels=str(own[".tsv"])))
    return ParcelSource(table=own.get(".tsv"))
