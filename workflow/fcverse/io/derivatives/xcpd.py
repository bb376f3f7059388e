"""XCP-D: denoised parcel series, with the motion and the censoring flags of all frames."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fcverse.io.derivatives.bids import BidsFile, by_source, functional_files, parse_name
from fcverse.io.derivatives.found import Candidate, Found
from fcverse.io.headers import read_sidecar


def find_xcpd(roots: list[Path]) -> Found:
    """Each folder is one variant, named after its nuisance model, or after itself if another has the same model."""
    found = Found()
    for root in roots:
        _search(root, found)
    models = {(one.root, one.variant) for one in found.candidates}
    if len({model for _, model in models}) < len(models):
        found.candidates = [replace(one, variant=one.root.name) for one in found.candidates]
    return found


def _search(root: Path, found: Found) -> None:
    files = functional_files(root)
    series = list(filter(_is_series, files))
    motion, outliers = (
        by_source(file for file in files if (file.suffix, file.extension) == (suffix, ".tsv"))
        for suffix in ("motion", "outliers")
    )
    sidecars = by_source(file for file in files if (file["desc"], file.extension) == ("denoised", ".json"))
    about = {source: read_sidecar(path) for source, path in sidecars.items()}
    joined = {parts for file in series for parts in _joins(file)}
    for file in series:
        if file.acquisition in joined:
            found.passed_over["runs joined together"].append(file.path)
            continue
        sidecar = about.get(file.source) or read_sidecar(file.path.with_suffix(".json"))
        model = sidecar.get("NuisanceParameters")
        variant = f"xcpd_{model}" if isinstance(model, str) else "xcpd"
        columns = {"confounds_path": motion.get(file.source), "outliers_path": outliers.get(file.source)}
        atlas, tr = file["atlas"] or file["seg"], sidecar.get("RepetitionTime")
        found.candidates.append(Candidate(file.path, root, file.acquisition, file.space, tr, variant, atlas, columns))
        if atlas not in found.parcellations:
            found.parcellations[atlas] = _parcellation(root, atlas)
    if any(sidecar.get("SoftwareFilters") for sidecar in about.values()) and series:
        found.notes.append(f"XCP-D has already filtered the series in {root}.")


def _is_series(file: BidsFile) -> bool:
    if (file.suffix, file.extension) != ("timeseries", ".tsv") or file["feature"] or file["desc"].startswith("denoise"):
        return False
    return bool(file["atlas"] or file["seg"]) and file["stat"] in {"", "mean"}


def _joins(file: BidsFile) -> list[tuple[tuple[str, str], ...]]:
    """The names under which XCP-D would join this run with others: its own, less the run, the direction or both."""
    less = (
        tuple(pair for pair in file.acquisition if pair[0] not in gone) for gone in (["run"], ["dir"], ["run", "dir"])
    )
    return [acquisition for acquisition in less if acquisition != file.acquisition]


def _parcellation(root: Path, atlas: str) -> dict[str, Any]:
    """XCP-D keeps a copy of each atlas. A volume gives the centroids too."""
    paths = [path for place in ("atlases", "sourcedata/atlases") for path in sorted((root / place).rglob("*_dseg.*"))]
    own = {file.extension: file.path for file in map(parse_name, paths) if atlas in (file["atlas"], file["seg"])}
    if ".tsv" not in own:
        return {}
    return {"atlas": {"path": own[".nii.gz"], "labels": own[".tsv"]}} if ".nii.gz" in own else {"parcels": own[".tsv"]}
