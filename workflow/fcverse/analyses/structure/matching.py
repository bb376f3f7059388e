"""Finds the parcels of a study among the rows of a structural matrix."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fcverse.core.errors import InputError, some
from fcverse.io.rows import HEAD, read_rows
from fcverse.io.series import only_counts
from fcverse.io.tables import read_table

NAME_COLUMNS = ("name", "names", "label", "labels", "region", "parcel", "roi")


@dataclass(frozen=True)
class Regions:
    """All parcels of a parcellation, before `keep`, by name and label number where those are known."""

    count: int
    kept: list[int]
    name: list[str] | None = None
    index: list[str] | None = None

    @property
    def shown(self) -> list[str]:
        """The kept parcels, as tables and messages call them."""
        return [self.name[place] if self.name else str(place + 1) for place in self.kept]


def read_labels(path: Path) -> list[str]:
    """One row or column of names, or a table with a column of them."""
    rows = [filled for row in read_rows(path)[0] if (filled := [cell for cell in row.cells if cell])]
    if heading := next((name for name in NAME_COLUMNS for cells in rows[:HEAD] if name in folded(cells)), None):
        return read_table(path, required=[heading]).text(heading)
    if len(rows) == 1 or all(len(cells) == 1 for cells in rows):
        return [cell for cells in rows for cell in cells]
    raise InputError(f"{path}: expected one row or one column of names, or a table with a column `name`.")


def locate(path: Path, given: Sequence[str] | None, size: int, regions: Regions) -> tuple[list[int], str]:
    """Where each kept parcel is among `size` rows or columns with these names, and what they were matched by."""
    keys = {by: key for by, key in (("name", regions.name), ("index", regions.index)) if key}
    names = folded(given or [])
    if names and only_counts(names):
        # A count from 0 shares nearly all its numbers with labels from 1, so nothing but a whole match will do.
        keys = {by: key for by, key in keys.items() if set(names) in _whole_and_kept(folded(key), regions.kept)}
    if names and keys:
        by = max(keys, key=lambda by: len(set(names) & set(folded(keys[by]))))
        return _by_key(path, list(given or []), keys[by], regions.kept), by
    if size == regions.count:
        return regions.kept, "position"
    if size == len(regions.kept):
        return list(range(size)), "position"
    wanted = f"{regions.count} parcels" + f", of which {len(regions.kept)} are kept" * (
        len(regions.kept) < regions.count
    )
    raise InputError(
        f"{path}: has {size} rows, but the parcellation has {wanted}. Is it from another atlas? "
        "To match by name, give the matrix a header or a `labels` file, and the parcel table a column `name`."
    )


def _by_key(path: Path, given: list[str], key: list[str], kept: list[int]) -> list[int]:
    names, known = folded(given), folded(key)
    place = {name: row for row, name in enumerate(names)}
    # Schaefer's finer atlases reuse the names of the coarser for other parcels, so such spare names are suspect.
    stems, spare = {name.rstrip("0123456789") for name in known} - {""}, place.keys() - set(known)
    kin = [
        text for text, name in zip(given, names, strict=True) if name in spare and name.rstrip("0123456789") in stems
    ]
    if absent := [key[parcel] for parcel in kept if known[parcel] not in place]:
        raise InputError(
            f"{path}: has no row for {len(absent)} of the {len(kept)} parcels ({some(absent)}); its names are "
            f"{some(given)}. Spell them as the parcel table does, or use `keep` to leave those parcels out."
        )
    if kin:
        raise InputError(
            f"{path}: names {len(kin)} regions that look like further parcels of this atlas ({some(kin)}). Is it from "
            "a finer version? If not, remove those rows and columns."
        )
    times = Counter(names) | Counter(known)
    if twice := list(dict.fromkeys(key[parcel] for parcel in kept if times[known[parcel]] > 1)):
        raise InputError(f"{path}: cannot be matched, as it or the parcel table repeats {some(twice)}. Rename them.")
    return [place[known[parcel]] for parcel in kept]


def _whole_and_kept(key: list[str], kept: list[int]) -> tuple[set[str], set[str]]:
    return set(key), {key[parcel] for parcel in kept}


def folded(names: Sequence[str]) -> list[str]:
    return [name.strip().casefold() for name in names]
