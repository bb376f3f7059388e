"""Narrows the files found to one version of each scan, and makes them rows of scans.tsv."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import isfinite

from fcverse.core.arrays import Row
from fcverse.core.errors import InputError, suggest
from fcverse.io.derivatives.found import Candidate, Found
from fcverse.io.headers import check_tr, is_cifti, read_header, read_sidecar, sidecar_path
from fcverse.methods.signals.registry import DENOISE

PREFERRED = ("MSMAll", "MSMSulc", "fsLR_den-91k", "MNI152NLin6Asym", "MNI152NLin2009cAsym", "MNI")
"""The spaces in which named atlases apply, best first."""


def choose_tasks(found: Found, tasks: Sequence[str]) -> None:
    """By default the resting runs, or every run if there are none."""
    present = {one.task.casefold(): one.task for one in found.candidates}
    wanted = {task.casefold() for task in tasks} or {task for task in present if task.startswith("rest")}
    if not wanted or "all" in wanted:
        return
    if unknown := sorted(wanted - present.keys()):
        raise InputError(f"--task: no scan has the task {unknown[0]!r}. {suggest(unknown[0], present.values())}")
    _keep(found, lambda one: "" if one.task.casefold() in wanted else f"task {one.task}; --task takes it in")


def choose_space(found: Found, space: str | None, cifti: bool | None) -> str:
    """The standard space with most scans. `cifti` says whether the atlases call for CIFTI, for NIfTI or for neither."""
    groups: dict[str, list[Candidate]] = {}
    for one in found.candidates:
        groups.setdefault(one.space, []).append(one)

    def merit(name: str) -> tuple[object, ...]:
        rank = next((place for place, start in enumerate(PREFERRED) if name.startswith(start)), len(PREFERRED))
        first, scans = groups[name][0], len({one.acquisition for one in groups[name]})
        usable = bool(first.parcellation) or rank < len(PREFERRED)
        raw = any(not one.variant for one in groups[name])
        return usable, cifti == is_cifti(first.path), scans, raw, -rank, "_res-2" in name, -len(name)

    options = sorted(groups)
    if space:
        options = [space] if space in groups else [name for name in options if name.startswith(f"{space}_")]
        if not options:
            raise InputError(f"--space: no scan is in {space!r}. {suggest(space, groups)}")
    chosen = max(options, key=merit)
    if not space and not merit(chosen)[0]:
        raise InputError(
            f"the scans are in {', '.join(options)}, where a group's atlas does not apply. Preprocess them into MNI152 "
            "or fsLR space, or name the space with --space and give an atlas in it with --atlas."
        )
    _keep(found, lambda one: "" if one.space == chosen else f"in {one.space}; --space chooses it")
    return chosen


def settle_tr(found: Found, default: float | None) -> None:
    """A sidecar's TR wins over the user's, and that over a header's. An image that does not open is passed over."""
    settled, problems = list[Candidate](), list[str]()
    for one in found.candidates:
        try:
            header = None if one.parcellation and one.path.is_file() else read_header(one.path)
        except InputError:
            found.passed_over["not a whole scan: cut off, damaged or a dangling link"].append(one.path)
            continue
        try:
            stated = read_sidecar(sidecar_path(one.path)).get("RepetitionTime") if header else one.tr
            tr = stated if stated is not None else default or (header and header.tr)
            if tr is None:
                raise InputError(f"{one.path}: neither a sidecar nor a header gives a TR to trust. Give it with --tr.")
            settled.append(replace(one, tr=check_tr(tr, f"{one.path}, by its sidecar")))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems[:5], *[f"The same holds for {len(problems) - 5} more files."] * (len(problems) > 5))
    found.candidates = settled


def scan_rows(candidates: list[Candidate], tool: str) -> list[Row]:
    """`acq`, `ce` and `dir` become part of `run` if a subject has scans that only they tell apart."""
    scans = {one.acquisition for one in candidates}
    parts = ["run"]
    if len({tuple(pair for pair in scan if pair[0] not in {"acq", "ce", "dir"}) for scan in scans}) < len(scans):
        parts[:0] = [part for part in ("acq", "ce", "dir") if len({dict(scan).get(part) for scan in scans}) > 1]
    rows: dict[tuple[str, ...], Row] = {}
    for one in candidates:
        entities = dict(one.acquisition)
        row: Row = {"subject": entities["sub"], "visit": entities.get("visit"), "session": entities.get("ses")}
        row |= {"task": one.task, "run": "-".join(entities[part] for part in parts if part in entities)}
        row |= {"parcellation": one.parcellation, "denoise": _level(one.variant, tool)}
        key = (row["subject"], *(str(cell or "").casefold() for cell in list(row.values())[1:]))
        if key in rows:
            raise InputError(
                f"{rows[key]['path']} and {one.path} are the same scan. Give only one of their folders, or move one."
            )
        rows[key] = row | {"tr": one.tr, "path": one.path} | one.columns
        if not isinstance(mean := rows[key].get("mean_fd"), int | float) or not isfinite(mean):
            rows[key]["mean_fd"] = None
    return [rows[key] for key in sorted(rows)]


def _level(variant: str, tool: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", variant.replace("+", "_"))[:50]
    return f"{tool.casefold().replace('-', '')}_{name}" if name.casefold() in DENOISE.entries else name


def _keep(found: Found, reason_against: Callable[[Candidate], str]) -> None:
    for one in found.candidates:
        if reason := reason_against(one):
            found.passed_over[reason].append(one.path)
    found.candidates = [one for one in found.candidates if not reason_against(one)]
