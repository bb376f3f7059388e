"""Turns the atlases that a study names into files that jobs read with no network, and lists their parcels."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from fcverse.core.atomic import write_bytes
from fcverse.core.errors import InputError
from fcverse.core.folders import cache_folder
from fcverse.core.source import code_hash, module_file
from fcverse.io.atlases.catalog import Form, find_atlas
from fcverse.io.atlases.compile import Recipe, compile_atlas
from fcverse.io.atlases.describe import COLUMNS, distinct_names
from fcverse.io.atlases.download import obtain
from fcverse.io.atlases.options import AtlasSource

Kind = Literal["nifti", "cifti", "series"]
Resolved = list[dict[str, Any]]
"""For each part of an atlas: its `name`, its source `files`, the `compiled` layout, and the `key` that names it."""


def resolve_atlas(sources: Sequence[AtlasSource], base: Path, kind: Kind) -> Resolved:
    """Find, download and compile the parts of one atlas, for scans of this kind. Paths are relative to `base`.

    A part's `key` is a digest of its files' content, its options and the code that reads them, and of no path.
    """
    return [_compiled(_recipe(source, base, kind)) for source in sources]


def atlas_parcels(resolved: Resolved) -> dict[str, list[Any]]:
    """A list for each column that is known of any parcel, in the order of the series, with None where it is not.

    `index` is the label value. In a joined atlas it counts from 1, and `atlas` says where a parcel is from.
    """
    parts = [json.loads(Path(part["compiled"]).with_suffix(".json").read_bytes()) for part in resolved]
    rows = parts[0]
    if len(parts) > 1:
        rows = [row | {"atlas": part["name"]} for part, own in zip(resolved, parts, strict=True) for row in own]
        counts = Counter(row["name"] for row in rows)
        for number, row in enumerate(rows, start=1):
            if counts[row["name"]] > 1 or row["name"] == str(row["index"]):
                row["name"] = f"{row['atlas']}_{row['name']}"
            row["index"] = number
        rows = distinct_names(rows)
    known = dict.fromkeys(column for row in rows for column, cell in row.items() if cell is not None)
    return {column: [row.get(column) for row in rows] for column in (*COLUMNS, *known) if column in known}


def fetch_atlas(name: str) -> str:
    """Download every form of a named atlas that can be downloaded, check that it reads, and say where it is."""
    lines = []
    for title, form in find_atlas(name).items():
        if by_hand := [remote for remote in form.remotes if remote.by_hand and not remote.path.is_file()]:
            lines += [f"{name} ({title}): get {one.member} from {one.url} and save it as {one.path}" for one in by_hand]
            continue
        count = len(atlas_parcels([_compiled(_named(name, form, {}))])["index"])
        lines.append(f"{name} ({title}): {count} parcels, in {form.images[0].path.parent}")
    return "\n".join(lines)


def _recipe(source: AtlasSource, base: Path, kind: Kind) -> Recipe:
    if source.name:
        forms = find_atlas(source.name)
        wanted: str = source.form or ("volume" if kind == "nifti" or "surface" not in forms else "surface")
        if wanted not in forms:
            raise InputError(f"atlas {source.name}: has no {wanted} form. Surface atlases need CIFTI scans.")
        recipe = _named(source.name, forms[wanted], source.keep)
    else:
        images, labels, surfaces = (
            [(base / Path(name).expanduser()).absolute() for name in names]
            for names in (source.path, filter(None, [source.labels]), source.surfaces)
        )
        title = images[0].name.partition(".")[0]
        recipe = Recipe(title, images, next(iter(labels), None), surfaces, source.keep, source.radius, source.map)
    if kind == "nifti" and recipe.format in {"dlabel", "gifti"}:
        raise InputError(f"atlas {recipe.title}: lies on the surface, but the scans are NIfTI. Give a label volume.")
    if kind == "cifti" and recipe.format == "spheres":
        raise InputError(f"atlas {recipe.title}: spheres need NIfTI scans, but these are CIFTI. Give a .dlabel.nii.")
    return recipe


def _named(name: str, form: Form, keep: dict[str, list[str]]) -> Recipe:
    obtain(form.remotes)
    images, surfaces = ([remote.path for remote in remotes] for remotes in (form.images, form.surfaces))
    labels = form.labels.path if form.labels else None
    return Recipe(name, images, labels, surfaces, keep, facts=form.facts, alternate=form.alternate)


def _compiled(recipe: Recipe) -> dict[str, Any]:
    if missing := [path for path in recipe.files if not path.is_file()]:
        raise InputError(*(f"{path}: there is no such file." for path in missing))
    options = asdict(replace(recipe, title=recipe.format, images=[], labels=None, surfaces=[]))
    contents = [sha256(path.read_bytes()).hexdigest() for path in recipe.files]
    code = code_hash(module_file(compile_atlas.__module__))
    key = sha256(json.dumps([options, contents, code], sort_keys=True).encode()).hexdigest()[:20]
    compiled = cache_folder() / "atlases" / "compiled" / f"{key}.npz"
    if not (compiled.is_file() and compiled.with_suffix(".json").is_file()):
        layout, rows = compile_atlas(recipe)
        layout.save(compiled)
        write_bytes(compiled.with_suffix(".json"), json.dumps(rows).encode())
    return {"name": recipe.title, "key": key, "files": list(map(str, recipe.files)), "compiled": str(compiled)}
