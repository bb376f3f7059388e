"""Starts a study from the output folders of fMRIPrep, HCP, XCP-D, HALFpipe or giga_connectome."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from fcverse.core.arrays import Row
from fcverse.core.errors import InputError
from fcverse.io.atlases.catalog import find_atlas
from fcverse.io.atlases.options import AtlasSource
from fcverse.io.atlases.resolve import Kind, resolve_atlas
from fcverse.io.derivatives.bids import parse_name
from fcverse.io.derivatives.fmriprep import find_fmriprep
from fcverse.io.derivatives.found import Found
from fcverse.io.derivatives.giga_connectome import find_giga_connectome
from fcverse.io.derivatives.halfpipe import find_halfpipe
from fcverse.io.derivatives.hcp import find_hcp
from fcverse.io.derivatives.selection import choose_space, choose_tasks, scan_rows, settle_tr
from fcverse.io.derivatives.study_files import refuse_to_overwrite, study_name, write_study
from fcverse.io.derivatives.xcpd import find_xcpd
from fcverse.io.headers import check_tr, is_cifti
from fcverse.io.tables import read_table

TOOLS: dict[str, Callable[[list[Path]], Found]] = {
    "fMRIPrep": find_fmriprep,
    "HCP": find_hcp,
    "XCP-D": find_xcpd,
    "HALFpipe": find_halfpipe,
    "giga_connectome": find_giga_connectome,
}
DEFAULT_ATLAS = "schaefer200"
SEARCH_DEPTH = 2
MOTION_COLUMNS = ("confounds_path", "motion_path", "mean_fd")


def init_study(
    folders: Sequence[Path],
    out: Path,
    atlas: Sequence[str] = (),
    task: Sequence[str] = (),
    space: str | None = None,
    tr: float | None = None,
) -> str:
    """Write study.yaml and scans.tsv in `out`, and return a summary of what was found and what was passed over."""
    out, folders = _absolute(out), list(map(_absolute, folders))
    refuse_to_overwrite(out, ["study.yaml", "scans.tsv"])
    sources = [AtlasSource.model_validate(text) for text in filter(None, atlas)]
    tool, found = _search(folders)
    images = not found.candidates[0].parcellation
    if sources and not images:
        raise InputError(f"--atlas: the series of {tool} are already parcellated. Leave it out.")
    choose_tasks(found, task)
    chosen = choose_space(found, space, _call_for_cifti(sources))
    settle_tr(found, None if tr is None else check_tr(tr, "--tr"))
    if not found.candidates:
        raise InputError("\n".join([f"none of the {tool} scans can be used.", *_passed_over(found)]))

    rows = scan_rows(found.candidates, tool)
    roots = list(dict.fromkeys(one.root for one in found.candidates))
    if images:
        parcellations = _atlases(sources, roots, "cifti" if is_cifti(rows[0]["path"]) else "nifti", chosen, found)
    else:
        parcellations = {name: found.parcellations[name] for name in sorted({row["parcellation"] for row in rows})}
    settings = {"name": study_name(folders[0].name), "parcellations": parcellations, **_settings(rows, roots, found)}
    write_study(out, settings, {"scans.tsv": rows}, f"A study of {tool} output.")

    scans = {one.acquisition for one in found.candidates}
    lines = [
        f"Found {len(scans)} scans of {len({row['subject'] for row in rows})} subjects from {tool}"
        + f", in {chosen}" * (images or chosen != "native")
        + f", with TR {', '.join(f'{value:g}' for value in sorted({row['tr'] for row in rows}))} s.",
        f"Parcellations: {', '.join(parcellations)}. Levels of denoise: {', '.join(settings['denoise'])}.",
        *found.notes,
        *_passed_over(found),
        f"Wrote study.yaml and scans.tsv in {out}. Next, from there: fcverse run study.yaml --cores 4",
    ]
    return "\n".join(lines)


def _absolute(path: Path) -> Path:
    return path.expanduser().resolve()


def _search(folders: Sequence[Path]) -> tuple[str, Found]:
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise InputError(*(f"{folder}: there is no such folder." for folder in missing))
    roots = list(dict.fromkeys(root for folder in folders for root in _data_sets(folder, SEARCH_DEPTH)))
    results = {tool: found for tool, find in TOOLS.items() if (found := find(roots)).candidates}
    if not results:
        raise InputError(
            f"{', '.join(map(str, folders))}: holds no output of {', '.join(TOOLS)}. Give the folder that holds the "
            "subjects' folders. For series from elsewhere, write scans.tsv yourself, with columns subject, path and tr."
        )
    if len(results) > 1:
        places = "; ".join(f"{tool} in {found.candidates[0].root}" for tool, found in results.items())
        raise InputError(f"there is output of several tools ({places}). Give the folder of one.")
    return results.popitem()


def _data_sets(folder: Path, depth: int) -> list[Path]:
    """This folder and those a little below it that hold subjects' folders."""
    if not os.access(folder, os.R_OK | os.X_OK):
        return []
    inside = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    subjects = {path for path in inside if path.name.startswith("sub-") or os.path.lexists(path / "MNINonLinear")}
    below = [path for path in inside if depth and path not in subjects and path.name != "sourcedata"]
    return [folder] * bool(subjects) + [root for path in below for root in _data_sets(path, depth - 1)]


def _call_for_cifti(sources: list[AtlasSource]) -> bool | None:
    """Whether some atlas lies only on the surface, or else some only in the volume."""
    forms = [
        set(find_atlas(source.name)) if source.name else {"surface" if _on_surface(source.path[0]) else "volume"}
        for source in sources
    ]
    return True if {"surface"} in forms else False if {"volume"} in forms else None


def _on_surface(name: str) -> bool:
    return name.casefold().endswith((".dlabel.nii", ".gii"))


def _atlases(sources: list[AtlasSource], roots: list[Path], kind: Kind, space: str, found: Found) -> dict[str, Any]:
    """Those asked for; else those in an `atlases` folder beside the subjects; else a default."""
    pattern = "atlases/*_dseg.dlabel.nii" if kind == "cifti" else "atlases/*_dseg.nii.gz"
    sources = sources or [AtlasSource(path=[str(path)]) for path in sorted(roots[0].glob(pattern))]
    specs: dict[str, Any] = {}
    for source in sources or [AtlasSource(name=DEFAULT_ATLAS)]:
        spec: Any = source.name
        if source.name:
            name = source.name
            if kind == "nifti" and "volume" not in find_atlas(name):
                raise InputError(f"--atlas: {name} lies on the surface, but the scans are NIfTI. Choose another.")
            found.notes.append(f"{name} is downloaded at the first run; `fcverse fetch {name}` does that now.")
            if kind == "nifti" and not space.startswith("MNI152NLin6Asym"):
                found.notes.append(
                    f"{name} is applied in {space} by coordinates alone, with no warp between templates."
                )
        else:
            path = Path(source.path[0]).expanduser().absolute()
            file = parse_name(path)
            table = path.with_name(path.name.removesuffix(file.extension) + ".tsv")
            name = file["atlas"] or study_name(table.stem)
            spec = {"path": path} | ({"labels": table} if table.is_file() else {})
            resolve_atlas([AtlasSource.model_validate({key: str(value) for key, value in spec.items()})], Path(), kind)
        specs[f"{name}_{len(specs) + 1}" if name in specs else name] = {"atlas": spec}
    return specs


def _settings(rows: list[Row], roots: list[Path], found: Found) -> dict[str, Any]:
    raw = [row for row in rows if not row["denoise"]]
    unmeasured = [row for row in rows if all(row.get(column) is None for column in MOTION_COLUMNS)]
    levels = (["none", "gsr"] + ["24p_gsr"] * (not unmeasured)) * bool(raw)
    variants = sorted({row["denoise"] for row in rows} - {""})
    settings: dict[str, Any] = {"denoise": levels + variants, "band": ["none", "classic"] if raw else ["none"]}
    if len(unmeasured) < len(rows):
        settings["motion"] = "mean_fd"
    if unmeasured:
        found.notes.append(f"No motion was found for {len(unmeasured)} file(s), such as {unmeasured[0]['path'].name}.")
    if participants := _participants(roots[0], {row["subject"] for row in rows}, found):
        settings["participants"] = participants
    return settings


def _participants(root: Path, subjects: set[str], found: Found) -> Path | None:
    """The data set's own table, or that of the raw data set above `derivatives`."""
    for path in (folder / "participants.tsv" for folder in (root, *root.parents[:2])):
        if path.is_file():
            try:
                listed = read_table(path, ["subject"], {"participant_id": "subject"}).text("subject")
            except InputError:
                listed = []
            if len(set(listed)) == len(listed) and subjects & {subject.removeprefix("sub-") for subject in listed}:
                found.notes.append(f"Participants are from {path}.")
                return path
            found.passed_over["does not list these subjects, once each"].append(path)
    return None


def _passed_over(found: Found) -> list[str]:
    return [
        f"Passed over {len(paths)} ({reason}), such as {paths[0].name}" for reason, paths in found.passed_over.items()
    ]
