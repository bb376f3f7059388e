"""Gives each parcellation of a new study its atlas or table: the one asked for, or one that lies with the scans."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fcverse.core.errors import InputError, suggest
from fcverse.io.atlases.catalog import find_atlas
from fcverse.io.atlases.labels import read_labels
from fcverse.io.atlases.options import AtlasSource
from fcverse.io.atlases.resolve import Kind, atlas_parcels, choose_form, resolve_atlas
from fcverse.io.atlases.spaces import Image, atlas_space, match_spaces
from fcverse.io.bids import parse_name
from fcverse.io.derivatives.found import FoundScan, ParcelSource, ScanSearch
from fcverse.io.derivatives.pattern import UNNAMED
from fcverse.io.derivatives.selection import level_name
from fcverse.io.headers import is_cifti, read_cifti_head, reading
from fcverse.io.matrices import read_matrix

DEFAULT_ATLAS = "schaefer200"
MAX_CANDIDATES = 40
TABLES = (".tsv", ".csv", ".txt", ".xml", ".xlsx")
_VOLUMES = (".nii", ".nii.gz", ".mgz")
_ATLAS_FOLDERS = ("atlas", "atlases", "parcellation", "parcellations", "sourcedata/atlases")
_ABOUT_PARCELS = re.compile(r"(?i)dseg|dlabel|atlas|parcel|label|region|node|lut|roi")


def parse_atlas(option: str) -> tuple[str, AtlasSource]:
    """`--atlas [PARCELLATION=]ATLAS`. A file gets the label table that lies beside it."""
    match = None if Path(option).exists() else re.fullmatch(r"([\w-]+)=(.+)", option)
    name, source = match[1] if match else "", AtlasSource.model_validate(match[2] if match else option)
    if source.name:
        find_atlas(source.name)
        return name, source
    if not (path := Path(source.path[0]).expanduser().absolute()).is_file():
        raise InputError(f"--atlas: {path}: there is no such file.")
    return name, _with_labels(path)


def call_for_cifti(sources: Sequence[AtlasSource]) -> bool | None:
    """Whether some atlas lies only on the surface, or else some only in the volume."""
    forms = [
        find_atlas(one.name).keys() & {"surface", "volume"} if one.name else {_form(Path(one.path[0]))}
        for one in sources
    ]
    return True if {"surface"} in forms else False if {"volume"} in forms else None


def stated_spaces(sources: Sequence[AtlasSource]) -> set[str]:
    """The templates that the atlases asked for are known to lie in."""
    named = {form.space for one in sources if one.name for form in find_atlas(one.name).values()}
    return (named | {atlas_space(Path(one.path[0])) for one in sources if one.path}) - {""}


def for_images(
    asked: Sequence[tuple[str, AtlasSource]], folders: Sequence[Path], search: ScanSearch
) -> dict[str, ParcelSource]:
    """Those asked for; else those that lie with the scans and fit them; else a default."""
    images = [Image(scan.path, scan.subject, str(scan.columns.get("space") or "")) for scan in search.scans]
    chosen: dict[str, ParcelSource] = {}

    def take(name: str, source: AtlasSource) -> None:
        search.notes += _try_on(source, images)
        name = name or _name(source)
        chosen[f"{name}_{len(chosen) + 1}" if name in chosen else name] = ParcelSource(source)

    for name, source in asked:
        take(name, source)
    wanted = "surface" if is_cifti(images[0].path) else "volume"
    nearby = [] if asked else [path for path in _nearby(folders, search) if _form(path) == wanted]
    for path in sorted(nearby, key=lambda path: atlas_space(path) != images[0].space):
        if _name(source := _with_labels(path)) in chosen:
            search.passed_over["the same atlas in another space or resolution"].append(path)
            continue
        try:
            take("", source)
            search.notes.append(f"The atlas {_name(source)!r} is from {path}.")
        except InputError:
            search.passed_over["does not fit these scans as an atlas; --atlas says why"].append(path)
    if not chosen:
        take("", AtlasSource(name=DEFAULT_ATLAS))
    return chosen


def for_series(
    asked: Sequence[tuple[str, AtlasSource]], folders: Sequence[Path], search: ScanSearch
) -> dict[str, ParcelSource]:
    """Series need no atlas, but one gives their parcels names, networks and centroids."""
    first = {scan.parcellation: scan for scan in reversed(search.scans)}
    known = {name: search.parcellations.get(name, ParcelSource()) for name in sorted(first)}
    shapes = {name: _shape(scan) for name, scan in first.items()}
    given = set()
    for name, source in asked:
        sizes = _sizes(source)
        fitting = [one for one in known if sizes.keys() & shapes[one] and one not in given]
        names = [name] if name else list(known) if len(known) == 1 else _best_named(fitting, _name(source))
        if len(names) != 1 or names[0] not in known or names[0] in given:
            raise InputError(
                f"--atlas: say which parcellation {_name(source)} describes, as in --atlas PARCELLATION=ATLAS, and "
                f"give each only one. {suggest(name, known)}"
            )
        size = next((size for size in shapes[names[0]] if size in sizes), None)
        if size is None and shapes[names[0]] and not known[names[0]].labels:
            raise InputError(
                f"--atlas: {_name(source)} has {' or '.join(map(str, sizes))} parcels, but {first[names[0]].path} "
                f"holds {' x '.join(map(str, reversed(shapes[names[0]])))} values. Give its own atlas."
            )
        known[names[0]] = sizes[size or next(iter(sizes))]
        given.add(names[0])
    if undescribed := [name for name, one in known.items() if not (one.atlas or one.table)]:
        candidates = _nearby_sizes(folders, search)
        for name in undescribed:
            by_size = (
                {path: one for path, (count, one) in candidates.items() if count == size} for size in shapes[name]
            )
            fits = next(filter(None, by_size), {})
            if len(best := _best_named([path.name for path in fits], name)) == 1:
                path = next(path for path in fits if path.name == best[0])
                known[name] = fits[path]
                search.notes.append(
                    f"{path} has as many parcels as {name!r}, and is taken to describe them. Check that."
                )
            else:
                search.notes.append(
                    (
                        f"{', '.join(best)} all fit the parcels of {name!r}"
                        if best
                        else f"Nothing describes the parcels of {name!r}"
                    )
                    + "; --atlas gives them names, networks and centroids."
                )
    return {level_name(name): source for name, source in known.items()}


def _try_on(source: AtlasSource, images: Sequence[Image]) -> list[str]:
    """Refuse an atlas that does not fit. A named one is judged from the catalog, as `init` downloads nothing."""
    kind: Kind = "cifti" if is_cifti(images[0].path) else "nifti"
    if not source.name:
        return list(resolve_atlas([source], Path(), kind, images)[0].notes)
    notes = match_spaces(source.name, choose_form(source, kind, images)[0].space, images)
    return [f"{source.name} is downloaded at the first run; `fcverse fetch {source.name}` does that now.", *notes]


def _form(path: Path) -> str:
    name = path.name.casefold()
    if name.endswith((".dlabel.nii", ".gii", ".annot")):
        return "surface"
    return "table" if name.endswith(TABLES) else "volume" if name.endswith(_VOLUMES) else ""


def _name(source: AtlasSource) -> str:
    if source.name:
        return source.name
    file = parse_name(Path(source.path[0]))
    named = "_".join(filter(None, [file["atlas"] or file["seg"], file["desc"]])) if file["atlas"] or file["seg"] else ""
    return level_name(named or file.path.name.removesuffix(file.extension)) or UNNAMED


def _best_named(names: list[str], other: str) -> list[str]:
    """Those that hold the other name or are held in it, ignoring case and punctuation; all of them if none is."""
    plain = {name: re.sub(r"[\W_]", "", name.casefold()) for name in (*names, other)}
    return [name for name in names if plain[other] in plain[name] or plain[name] in plain[other]] or names


def _with_labels(path: Path) -> AtlasSource:
    """The table has the atlas's name or, as in BIDS, that name less entities such as the template and resolution."""
    file, labels = parse_name(path), None
    if _form(path) != "table":
        stem = path.name.removesuffix(file.extension)
        tables = [path.with_name(stem + tail + ending) for tail in ("", "_labels") for ending in TABLES]
        others = map(parse_name, sorted([*path.parent.glob("*dseg.tsv"), *path.parent.parent.glob("*dseg.tsv")]))
        tables += [one.path for one in others if one["atlas"] and one.entities.items() <= file.entities.items()]
        labels = next((str(table) for table in tables if table.is_file()), None)
    return AtlasSource(path=[str(path)], labels=labels)


def _nearby(folders: Sequence[Path], search: ScanSearch) -> list[Path]:
    """Files named like an atlas or a parcel table: in the folders searched, and in any folder of atlases in them."""
    root = search.scans[0].root
    above = root.parents[:2] if root.parent.name == "derivatives" else ()
    taken = {path for scan in search.scans for path in (scan.path, *scan.columns.values())}
    paths: list[Path] = []
    for folder in dict.fromkeys([root, *folders, *above]):
        paths += sorted(path for place in _ATLAS_FOLDERS for path in (folder / place).rglob("[!.]*"))
        paths += sorted(path for path in folder.glob("[!.]*") if _ABOUT_PARCELS.search(path.name))
    usable = [path for path in paths if _form(path) and path not in taken and not path.name.startswith("sub-")]
    return [path for path in dict.fromkeys(usable) if path.is_file() and path.suffix != ".gii"][:MAX_CANDIDATES]


def _nearby_sizes(folders: Sequence[Path], search: ScanSearch) -> dict[Path, tuple[int, ParcelSource]]:
    """A table that is an atlas's own is not offered beside it."""
    sources = {path: _with_labels(path) for path in _nearby(folders, search)}
    found, used = {}, set()
    for path, source in sorted(sources.items(), key=lambda pair: _form(pair[0]) == "table"):
        if str(path) not in used and (source.labels or "-") not in used:
            with suppress(InputError):
                [found[path]] = _sizes(source).items()
                used.add(source.labels)
    return found


def _sizes(source: AtlasSource) -> dict[int, ParcelSource]:
    """The number of parcels that each form of an atlas has, and how a study asks for that form."""
    if source.name:
        forms = find_atlas(source.name)
        usual = next(iter(forms.values())).parcels
        volume = {forms["volume"].parcels: AtlasSource(name=source.name, form="volume")} if "volume" in forms else {}
        return {size: ParcelSource(one) for size, one in (volume | {usual: source}).items()}
    if _form(path := Path(source.path[0])) == "table":
        return {len(read_labels(path)): ParcelSource(table=path)}
    return {len(atlas_parcels(resolve_atlas([source], Path(), "series"))): ParcelSource(source)}


def _shape(scan: FoundScan) -> tuple[int, ...]:
    """Columns, and then rows, either of which may be the parcels; nothing if the file does not say so simply."""
    with suppress(InputError):
        if scan.path.suffix.casefold() == ".nii":
            with reading(scan.path):
                return tuple(read_cifti_head(scan.path)[0].get_data_shape()[-1:])
        return read_matrix(scan.path).values.shape[::-1]
    return ()
