"""Reads one scan's parcel series from a plain file, and lines its columns up with the parcel table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fcverse.core.errors import InputError, some
from fcverse.io.matrices import Matrix, as_floats, check_shape, read_matrix
from fcverse.io.rows import is_number

MAX_ABSENT = 0.05
"""The share of parcels that a header may lack, as when a tool leaves out those that it found empty."""
_PLACEHOLDER = re.compile(r"(?:v|var|x|col|column|row|roi|parcel|region)?[_ ]?([0-9]{1,9})", re.IGNORECASE)
_BIDS_SERIES = re.compile(r"sub-.*_(atlas|seg)-.*_timeseries\.tsv")
"""XCP-D, HALFpipe and giga_connectome write a row for each frame."""


@dataclass(frozen=True)
class Series:
    """Frames x parcels in the file's own float type, in the order of the parcel table."""

    values: NDArray[np.floating]
    names: list[str] | None
    """The name of each column, if the file names its parcels."""
    note: str = ""
    """What was passed over or taken as given, if anything."""


def read_series(
    path: str | Path,
    n_parcels: int | None,
    names: Sequence[str] | None,
    variable: str | None = None,
    labels: Sequence[str] | None = None,
) -> Series:
    """Read a series. `names` and `labels` are the parcel table's `name` and `index` columns, where it has them.

    A file that names its parcels is matched by name or label. Any other is oriented by the number of parcels.
    """
    path = Path(path)
    keys = [list(key) for key in (names, labels) if key is not None]
    n_parcels = len(keys[0]) if keys else n_parcels
    is_cifti = path.name.casefold().endswith(".ptseries.nii")
    matrix = _read_ptseries(path) if is_cifti else read_matrix(path, variable, n_parcels)
    sides = [(matrix.values, matrix.column_names)]
    if matrix.row_names and (not all(map(is_number, matrix.row_names)) or _is_key(matrix.row_names, keys)):
        sides.append((matrix.values.T, matrix.row_names))
    headed = [(values, header) for values, header in sides if header and _names_parcels(header, values, keys)]
    if headed:
        values, header = max(headed, key=lambda side: (_overlap(side[1], keys), len(side[1]) == n_parcels))
        series = _by_header(path, values, header, n_parcels, names, labels)
    else:
        labelled_1d = path.suffix.casefold() == ".1d" and matrix.column_names is not None
        rows_are_frames = is_cifti or labelled_1d or bool(_BIDS_SERIES.fullmatch(path.name))
        series = _by_count(path, matrix.values, n_parcels, rows_are_frames)
    note = "; ".join(filter(None, (matrix.note, series.note)))
    return replace(series, values=np.ascontiguousarray(series.values), note=note)


def _read_ptseries(path: Path) -> Matrix:
    from xml.parsers.expat import ExpatError

    from nibabel.cifti2 import Cifti2HeaderError, Cifti2Image, ParcelsAxis, SeriesAxis
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError
    from nibabel.wrapstruct import WrapStructError

    try:
        image = Cifti2Image.from_filename(path)
        check_shape(path, image.shape)
        frames, parcels = image.header.get_axis(0), image.header.get_axis(1)
        values = np.asanyarray(image.dataobj)
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        ExpatError,
        Cifti2HeaderError,
        ImageFileError,
        HeaderDataError,
        WrapStructError,
    ) as error:
        raise InputError(f"{path}: not a whole CIFTI file ({error}).") from None
    if not (isinstance(frames, SeriesAxis) and isinstance(parcels, ParcelsAxis)):
        raise InputError(f"{path}: this CIFTI file does not hold a series for each parcel.")
    return Matrix(as_floats(path, values), [str(name) for name in parcels.name])


def _fold(names: Sequence[str]) -> list[str]:
    return [str(name).strip().casefold() for name in names]


def _overlap(header: Sequence[str], keys: Sequence[Sequence[str]]) -> int:
    return max((len(set(_fold(header)) & set(_fold(key))) for key in keys), default=0)


def only_counts(header: Sequence[str]) -> bool:
    """Whether a header is 0, 1, 2, ... or V1, V2, ..., as programs write for columns with no name."""
    numbers = [int(match[1]) if (match := _PLACEHOLDER.fullmatch(name.strip())) else -1 for name in header]
    return numbers in (list(range(len(header))), list(range(1, len(header) + 1)))


def _names_parcels(header: list[str], values: NDArray[np.floating], keys: Sequence[Sequence[str]]) -> bool:
    """A header that only counts might be counting frames, so it must be the parcel table's own to name parcels."""
    if not only_counts(header):
        return True
    return len(header) != len(values) and _is_key(header, keys)


def _is_key(header: Sequence[str], keys: Sequence[Sequence[str]]) -> bool:
    return any(set(_fold(header)) == set(_fold(key)) for key in keys)


def _by_count(path: Path, values: NDArray[np.floating], n_parcels: int | None, rows_are_frames: bool) -> Series:
    rows, columns = values.shape
    found = f"{path}: holds {rows} rows x {columns} columns"
    if rows_are_frames:
        if n_parcels not in (None, columns):
            raise InputError(f"{found}, but the parcellation has {n_parcels} parcels. Is it from another atlas?")
        return Series(values, None)
    if rows == columns:
        raise InputError(
            f"{found}, so frames cannot be told from parcels. If it is a series and not a connectivity matrix, "
            "save it as a table with the parcels' names as its header."
        )
    if n_parcels is None:
        if rows < columns or path.suffix.casefold() == ".mat":
            raise InputError(f"{found}, and either could be the frames. Give the parcellation a `parcels` table.")
        return Series(values, None, "rows were taken as frames, since there is no parcel table")
    if n_parcels not in (rows, columns):
        raise InputError(f"{found}, but the parcellation has {n_parcels} parcels. Is it from another atlas?")
    return Series(values if columns == n_parcels else values.T, None)


def _by_header(
    path: Path,
    values: NDArray[np.floating],
    header: list[str],
    n_parcels: int | None,
    names: Sequence[str] | None,
    labels: Sequence[str] | None,
) -> Series:
    numbered = all(name.isdecimal() for name in header)
    keys = [key for key in (names, labels) if key is not None and (key is names or numbered or _overlap(header, [key]))]
    if numbered and keys and labels is None and not _overlap(header, keys):
        raise InputError(
            f"{path}: its header holds label numbers ({some(header)}), but the parcel table has only names. "
            "Add the numbers to that table as a column `index`."
        )
    if not keys:
        if n_parcels not in (None, len(header)):
            raise InputError(
                f"{path}: names {len(header)} columns ({some(header)}), but the parcellation has {n_parcels} parcels. "
                "To pick columns by name, give the parcel table a column `name`."
            )
        return Series(values, header)

    key = list(max(keys, key=lambda key: _overlap(header, [key])))
    wanted, given = _fold(key), _fold(header)
    if wanted == given:
        return Series(values, list(names or key))
    position = {name: index for index, name in enumerate(given)}
    _check_match(path, header, key)
    matched = values[:, [position.get(name, 0) for name in wanted]]
    matched[:, [name not in position for name in wanted]] = np.nan
    extra, absent = _outside(header, key), _outside(key, header)
    notes = [
        f"passed over {len(extra)} column(s) that the parcel table lacks: {some(extra)}" if extra else "",
        f"has no column for {len(absent)} parcel(s), which count as missing: {some(absent)}" if absent else "",
    ]
    return Series(matched, list(names or key), "; ".join(filter(None, notes)))


def _check_match(path: Path, header: list[str], key: list[str]) -> None:
    """Refuse another atlas. Schaefer's coarser ones reuse the names of the finer, so spare names are suspect too."""
    extra, absent = _outside(header, key), _outside(key, header)
    stems = {name.rstrip("0123456789") for name in _fold(key)}
    kin = [name for name in extra if name != "0" and name.casefold().rstrip("0123456789") in stems]
    if kin or len(absent) > (0 if extra else MAX_ABSENT * len(key)):
        findings = [
            f"{len(absent)} of its {len(key)} parcels are not in the file ({some(absent)})" if absent else "",
            f"{len(extra)} columns of the file are not in it ({some(extra)})" if extra else "",
        ]
        raise InputError(
            f"{path}: the header does not fit the parcel table: {' and '.join(filter(None, findings))}. "
            "Use the table of the atlas that made this file, and `keep` to choose among its parcels."
        )
    wanted = set(_fold(key))
    for where, listed in (("its header", header), ("the parcel table", key)):
        if twice := [name for name, count in Counter(_fold(listed)).items() if count > 1 and name in wanted]:
            raise InputError(f"{path}: cannot be matched by name, as {where} repeats {some(twice)}. Rename them.")


def _outside(names: Sequence[str], others: Sequence[str]) -> list[str]:
    known = set(_fold(others))
    return [name for name, folded in zip(names, _fold(names), strict=True) if folded not in known]
