"""Gives each parcellation of a new study its atlas or table: the one asked for, or one that lies with the scans."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fcverse.core.errors import InputError, suggest
from fcverse.io.atlases.catalog import find_atlas
from fcverse.io.atlases.labels import read_labels
from fcverse.io.atlases.options import AtlasSource
from fcverse.io.atlases.resolve import atlas_parcels, choose_form, resolve_atlas
from fcverse.io.atlases.spaces import FSAVERAGE, Image, atlas_space, match_spaces
from fcverse.io.bids import parse_name
from fcverse.io.derivatives.atlas_files import form_of, nearby_atlases, with_labels
from fcverse.io.derivatives.found import FoundScan, ParcelSource, ScanSearch
from fcverse.io.derivatives.pattern import UNNAMED
from fcverse.io.derivatives.selection import level_name
from fcverse.io.fc_matrices import Scale, read_fc
from fcverse.io.image_names import ImageKind, image_kind
from fcverse.io.series import SeriesFormat, Unoriented
from fcverse.io.stacks import read_stack

DEFAULT_ATLAS = "schaefer200"


def parse_atlas(option: str) -> tuple[str, AtlasSource]:
    """`--atlas [PARCELLATION=]ATLAS`. A file gets the label table and other hemisphere that lie beside it."""
    match = None if Path(option).exists() else re.fullmatch(r"([\w-]+)=(.+)", option)
    name, source = match[1] if match else "", AtlasSource.model_validate(match[2] if match else option)
    if source.name:
        find_atlas(source.name)
        return name, source
    if not (path := Path(source.path[0]).expanduser().absolute()).is_file():
        raise InputError(f"--atlas: {path}: there is no such file.")
    return name, with_labels(path)


def fitting_kinds(sources: Sequence[AtlasSource]) -> set[ImageKind]:
    """The kinds of image that all these atlases are made for."""
    kinds: set[ImageKind] = {"nifti", "cifti", "surface"}
    for source in sources:
        forms = set(find_atlas(source.name)) if source.name else {form_of(Path(source.path[0]))}
        if "surface" not in forms:
            kinds &= {"nifti"}
        elif "volume" not in forms:
            kinds -= {"nifti"}
        if source.path and source.path[0].casefold().endswith(".annot"):  # CIFTI is never on FreeSurfer's meshes
            kinds -= {"cifti"}
    return kinds


def stated_spaces(sources: Sequence[AtlasSource]) -> set[str]:
    """The templates that the atlases asked for are known to lie in."""
    named = {form.space for one in sources if one.name for form in find_atlas(one.name).values()}
    named -= {FSAVERAGE}  # a last resort, which must not count against the other spaces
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
    wanted = "volume" if image_kind(images[0].path) == "nifti" else "surface"
    nearby = [] if asked else [path for path in nearby_atlases(folders, search) if form_of(path) == wanted]
    for path in sorted(nearby, key=lambda path: atlas_space(path) != images[0].space):
        if _name(source := with_labels(path)) in chosen:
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
    counts = {name: _parcel_counts(scan) for name, scan in first.items()}
    waiting = list(known)
    for wanted, source in asked:
        sizes = _sizes(source)
        fitting = _best_named([one for one in waiting if sizes.keys() & counts[one].possible], _name(source))
        wanted = wanted or next((one for one in waiting if one.casefold() == _name(source).casefold()), "")
        names = [wanted] if wanted else waiting if len(known) == 1 else fitting
        if len(names) != 1 or (name := names[0]) not in waiting:
            raise InputError(
                f"--atlas: say which parcellation {_name(source)} describes, as in --atlas PARCELLATION=ATLAS, and "
                f"give each only one. {suggest(wanted, known)}"
            )
        size = next((size for size in counts[name].possible if size in sizes), None)
        if size is None and counts[name].whole:
            raise InputError(
                f"--atlas: {_name(source)} has {' or '.join(map(str, sizes))} parcels, but {first[name].path} has "
                f"{' or '.join(map(str, counts[name].possible))}. Give the atlas that it was made with."
            )
        known[name] = sizes[size] if size else [*sizes.values()][-1]
        waiting.remove(name)
    undescribed = [name for name in waiting if not (known[name].atlas or known[name].table)]
    candidates = _nearby_sizes(folders, search) if undescribed else {}
    for name in undescribed:
        columns = counts[name].possible[-1:]  # a table that nobody asked for must not turn the series on its side
        fits = {path.name: path for path, (size, _) in candidates.items() if size in columns}
        if len(best := _best_named(list(fits), name)) == 1:
            known[name] = candidates[path := fits[best[0]]][1]
            search.notes.append(f"{path} has as many parcels as {name!r}, and is taken to describe them. Check that.")
        else:
            found = f"{', '.join(best)} all fit" if best else "Nothing describes"
            search.notes.append(f"{found} the parcels of {name!r}; --atlas gives them names, networks and centroids.")
    return {level_name(name): source for name, source in known.items()}


def _try_on(source: AtlasSource, images: Sequence[Image]) -> list[str]:
    """Refuse an atlas that does not fit. A named one is judged from the catalog, as `init` downloads nothing."""
    kind = image_kind(images[0].path) or "nifti"
    if not source.name:
        return [f"{_name(source)}: {note}" for note in resolve_atlas([source], Path(), kind, images)[0].notes]
    notes = match_spaces(source.name, choose_form(source, kind, images)[0].space, images)
    return [f"{source.name} is downloaded at the first run; `fcverse fetch {source.name}` does that now.", *notes]


def _name(source: AtlasSource) -> str:
    if source.name:
        return source.name
    file = parse_name(Path(re.sub(r"^[lr]h\.", "", Path(source.path[0]).name)))
    named = "_".join(filter(None, [file["atlas"] or file["seg"], file["desc"]])) if file["atlas"] or file["seg"] else ""
    return level_name(named or file.path.name.removesuffix(file.extension)) or UNNAMED


def _best_named(names: list[str], other: str) -> list[str]:
    """Those that hold the other name or are held in it, ignoring case and punctuation; all of them if none is."""
    plain = {name: re.sub(r"[\W_]", "", name.casefold()) for name in (*names, other)}
    return [name for name in names if plain[other] in plain[name] or plain[name] in plain[other]] or names


def _nearby_sizes(folders: Sequence[Path], search: ScanSearch) -> dict[Path, tuple[int, ParcelSource]]:
    """A table that is an atlas's own is not offered beside it."""
    sources = {path: with_labels(path) for path in nearby_atlases(folders, search)}
    found, used = {}, set()
    for path, source in sorted(sources.items(), key=lambda pair: form_of(pair[0]) == "table"):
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
    if form_of(path := Path(source.path[0])) == "table":
        return {len(read_labels(path)): ParcelSource(table=path)}
    return {len(atlas_parcels(resolve_atlas([source], Path(), "series"))): ParcelSource(source)}


class _ParcelCounts(NamedTuple):
    possible: tuple[int, ...]
    """Rows and columns if the file does not show which way time runs, and none if it cannot be read on its own."""
    whole: bool
    """The file must hold every parcel of its atlas, since it does not name them."""


def _parcel_counts(scan: FoundScan) -> _ParcelCounts:
    scale: Scale = "z" if scan.columns.get("matrix_scale") == "z" else "r"
    variable = str(scan.columns.get("variable") or "")
    try:
        if scan.columns.keys() & {"slice", "edge_order"}:
            stack = read_stack(scan.path, variable, None, sliced="slice" in scan.columns)
            return _ParcelCounts((stack.parcels,), not (stack.held.lists or stack.held.column_names or stack.pairs))
        form = SeriesFormat()
        read = read_fc(scan.path, form, scale, variable) if scan.holds == "matrix" else form.read(scan.path, variable)
    except Unoriented as doubt:
        return _ParcelCounts(doubt.shape, True)
    except InputError:
        return _ParcelCounts((), False)
    return _ParcelCounts(read.values.shape[1:], read.names is None)
