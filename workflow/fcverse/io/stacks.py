"""Takes a scan's matrix from a file that holds many, or that holds its edges in a row."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import isqrt
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fcverse.core.errors import InputError
from fcverse.io.matrices import as_floats, read_array
from fcverse.io.named_arrays import Matrix, is_of_subjects
from fcverse.io.parcel_names import only_counts
from fcverse.io.subjects import loose
from fcverse.methods.signals.layout import is_connectivity

EdgeOrder = Literal["rows", "columns"]
EDGE_ORDERS: tuple[EdgeOrder, ...] = ("rows", "columns")
WHICH_ORDER = (
    "`rows` for 1-2, 1-3, 1-4, ... as from NumPy's triu_indices or any squareform; `columns` for 1-2, 1-3, 2-3, ... as "
    "from MATLAB's triu, nilearn or UK Biobank"
)


@dataclass(frozen=True)
class Stack:
    """A file's matrices. Its `held.values` are slices x parcels x parcels, or slices x edges."""

    path: Path
    held: Matrix
    subjects: list[str] | None
    """Whom each slice belongs to, if the file says."""
    parcels: int
    form: Literal["matrices", "unrolled", "triangle", "triangle and diagonal"]
    """`unrolled` is a whole matrix in one row, as FSLNets keeps it."""
    pairs: tuple[frozenset[str], ...] = ()
    """The two parcels of each edge of a triangle, if a header names them."""

    def __len__(self) -> int:
        return len(self.held.values)

    @property
    def needs_order(self) -> bool:
        return self.form.startswith("triangle")

    def is_empty(self, number: int) -> bool:
        return not np.nan_to_num(self.held.values[number - 1]).any()

    def matrix(self, number: int, order: EdgeOrder | None, subject: str = "") -> Matrix:
        """The slice of this number, from 1. With 0, the only one."""
        if not number and len(self) > 1:
            raise InputError(
                f"{self.path}: is a stack of {len(self):,} matrices of {self.parcels} parcels. List it once for each "
                "scan, with the scan's place, from 1, in a column `slice`; `fcverse init --pattern` writes that table."
                + (" If it is a series, give it as `path`." if self.needs_order else "")
            )
        if number > len(self):
            raise InputError(f"{self.path}: there is no slice {number}, as it holds {len(self):,}. They count from 1.")
        place = max(number - 1, 0)
        self._check_owner(place, subject)
        values = np.asarray(self.held.values[place])
        if self.form == "unrolled":
            values = values.reshape(self.parcels, self.parcels)
        elif self.needs_order:
            values = self._from_triangle(values, order)
        matrix = replace(self.held, values=as_floats(self.path, values))
        if self.pairs and order:
            names = _parcels_of(self.pairs, self.parcels, order)
            if names is None:
                raise InputError(
                    f"{self.path}: the edges in its header do not run by {order}. Check `edge_order`: {WHICH_ORDER}."
                )
            return replace(matrix, column_names=names)
        return matrix

    def _check_owner(self, place: int, subject: str) -> None:
        if not self.subjects or loose(self.subjects[place]) == loose(subject):
            return
        own = self._slices_by_subject.get(loose(subject))
        if own:
            raise InputError(
                f"{self.path}: it lists subject {subject!r} at slice {own}, and the scan table at slice {place + 1}. "
                "Correct `slice`."
            )

    @cached_property
    def _slices_by_subject(self) -> dict[str, int]:
        return {loose(subject): number for number, subject in enumerate(self.subjects or (), start=1)}

    def _from_triangle(self, edges: NDArray[np.floating], order: EdgeOrder | None) -> NDArray[np.floating]:
        if order is None:
            raise InputError(
                f"{self.path}: its {len(edges):,} values a scan are a triangle of {self.parcels} parcels, and the file "
                f"cannot show their order. Give `edge_order` in the study file: {WHICH_ORDER}."
            )
        if self.form == "triangle":
            return _mirrored(edges, self.parcels, order, 1)
        values = _mirrored(edges, self.parcels, order, 0)
        if not _is_constant(values.diagonal()):
            raise InputError(
                f"{self.path}: read by {order}, the diagonal of its {self.parcels} parcels is not constant. "
                f"Check `edge_order`: {WHICH_ORDER}."
            )
        if abs(values[0, 0] - 0.5**0.5) < 1e-3:  # nilearn divides the diagonal by the square root of 2
            np.fill_diagonal(values, 1)
        return values


def read_stack(path: Path, variable: str, parcels: int | None, sliced: bool) -> Stack:
    """Any file of matrices; most hold a stack of one.

    `sliced` says that it serves several scans. It then stays in memory until another does, so read its scans together.
    """
    if not (sliced and path.is_file()):
        return _read(path, variable, parcels, sliced)
    stat = path.stat()
    found = _read_once(path, variable, parcels, (stat.st_size, stat.st_mtime_ns, stat.st_ino))
    if isinstance(found, InputError):
        raise InputError(*found.problems)
    return found


def forget_stack() -> None:
    """Free the memory of the stack that was read last."""
    _read_once.cache_clear()


@lru_cache(maxsize=1)
def _read_once(path: Path, variable: str, parcels: int | None, _version: tuple[int, ...]) -> Stack | InputError:
    try:
        return _read(path, variable, parcels, sliced=True)
    except InputError as error:
        return InputError(*error.problems)


def _fits(shape: tuple[int, ...], parcels: int | None, sliced: bool) -> bool:
    """Whether an array in a .mat file could be the matrices, and not their design or coordinates."""
    if len(shape) > 2 and not sliced:  # such as sliding windows beside a scan's own matrix
        return False
    if parcels is None:
        return any(side > 2 and shape.count(side) > 1 for side in shape)
    return shape.count(parcels) > 1 or not set(shape).isdisjoint(_row_lengths(parcels))


def _read(path: Path, variable: str, parcels: int | None, sliced: bool) -> Stack:
    held = read_array(path, variable or None, lambda shape: _fits(shape, parcels, sliced))
    values = held.values
    if values.dtype.kind not in "fiub":
        raise InputError(f"{path}: holds values of type {values.dtype}; real numbers are needed.")
    if values.ndim == 3:
        values = np.moveaxis(values, _axis_of_slices(path, held), 0)
        return Stack(
            path, replace(held, values=values), _listed_subjects(held, len(values)), values.shape[1], "matrices"
        )
    if values.ndim == 2 and _is_one_matrix(values, sliced):
        return Stack(path, replace(held, values=values[None]), None, len(values), "matrices")
    table = _a_row_for_each_scan(path, replace(held, values=np.atleast_2d(values)), parcels)
    size, form = _form_of_row(table.values, parcels)
    subjects = _listed_subjects(table, len(table.values))
    if not subjects and table.row_names and not only_counts(table.row_names):
        subjects = table.row_names
    pairs = _named_pairs(table.column_names or [], size) if form == "triangle" else ()
    return Stack(path, replace(table, column_names=None, row_names=None), subjects, size, form, pairs)


def _is_one_matrix(values: NDArray[np.floating], may_be_table: bool) -> bool:
    """Square, but for a few rows and columns of labels, or CONN's further column."""
    size = min(values.shape)
    if size < 2 or max(values.shape) - size > 3:
        return False
    return not may_be_table or is_connectivity(values[:size, :size])


def _axis_of_slices(path: Path, held: Matrix) -> int:
    """MATLAB stacks along the last axis, and Python along the first."""
    first, second, third = held.values.shape
    axes = [axis for axis, square in ((2, second in (first, first + 1)), (0, second == third)) if square]
    if not axes:
        raise InputError(
            f"{path}: holds an array of shape {held.values.shape}. A stack is parcels x parcels x scans, or scans x "
            "parcels x parcels."
        )

    def symmetric_slices(axis: int) -> int:
        slices = np.moveaxis(held.values, axis, 0)
        size = slices.shape[1]
        return sum(is_connectivity(slices[place, :, :size]) for place in (0, len(slices) // 2, -1))

    return max(axes, key=symmetric_slices)


def _a_row_for_each_scan(path: Path, table: Matrix, parcels: int | None) -> Matrix:
    first = table.values[:, 0]
    identifiers = np.array_equal(first, np.round(first)) and 1 < first.max() < np.inf
    if identifiers and table.values.shape[1] > 1 and not _listed_subjects(table, len(first)):
        table = replace(table, values=table.values[:, 1:], row_names=[f"{number:.0f}" for number in first.tolist()])
    height, width = table.values.shape
    rows_listed, columns_listed = (bool(_listed_subjects(table, count)) for count in (height, width))
    by_row = _holds_edges(table.values, parcels) and (rows_listed or not columns_listed)
    # Without a parcel table, 45 subjects beside a stray column would pass for the edges of 10 parcels.
    by_column = _holds_edges(table.values.T, parcels) and not rows_listed and bool(parcels or height > width)
    if by_row and by_column and _form_of_row(table.values, parcels)[1] != "unrolled" and height > width:
        raise InputError(
            f"{path}: holds {height} rows x {width} columns, and either could be a scan's edges. Give the parcellation "
            "a `parcels` table, or save a row for each scan with a column `subject`."
        )
    if not (by_row or by_column):
        edges = f"{parcels * (parcels - 1) // 2:,} for {parcels} parcels" if parcels else "n(n-1)/2 for n parcels"
        raise InputError(
            f"{path}: holds {height} rows x {width} columns of numbers. A connectivity matrix is square, and a row of "
            f"edges has {edges}. Move columns such as age to the participants table. If it is a series, give it as "
            "`path`."
        )
    return table if by_row else table.transposed()


def _row_lengths(parcels: int) -> tuple[int, int, int]:
    """Of a triangle, of one with its diagonal, and of a whole matrix."""
    return parcels * (parcels - 1) // 2, parcels * (parcels + 1) // 2, parcels**2


def _holds_edges(rows: NDArray[np.floating], parcels: int | None) -> bool:
    length = rows.shape[1]
    if parcels:
        return length in _row_lengths(parcels)
    return length > 2 and (length == _row_lengths(_side(length))[0] or _is_unrolled(_first_filled(rows)))


def _first_filled(rows: NDArray[np.floating]) -> NDArray[np.floating]:
    return next((row for row in rows if np.nan_to_num(row).any()), rows[0])


def _is_unrolled(row: NDArray[np.floating]) -> bool:
    size = isqrt(len(row))
    return size**2 == len(row) and is_connectivity(row.reshape(size, size))


def _side(edges: int) -> int:
    return (1 + isqrt(1 + 8 * edges)) // 2


def _form_of_row(
    rows: NDArray[np.floating], parcels: int | None
) -> tuple[int, Literal["unrolled", "triangle", "triangle and diagonal"]]:
    """1,225 values are a whole matrix of 35 parcels, a triangle of 50, or one of 49 with its diagonal."""
    length = rows.shape[1]
    row, side = _first_filled(rows), _side(length)
    if parcels and length == parcels**2:
        return parcels, "unrolled"
    if parcels:
        return parcels, "triangle" if side == parcels else "triangle and diagonal"
    if _is_unrolled(row):
        return isqrt(length), "unrolled"
    if side > 3 and any(_is_constant(_mirrored(row, side - 1, order, 0).diagonal()) for order in EDGE_ORDERS):
        return side - 1, "triangle and diagonal"
    return side, "triangle"


def _mirrored(edges: NDArray[np.floating], size: int, order: EdgeOrder, offset: int) -> NDArray[np.floating]:
    """The upper triangle by columns is the lower by rows. An `offset` of 1 leaves out the diagonal."""
    rows, columns = np.triu_indices(size, offset) if order == "rows" else np.tril_indices(size, -offset)
    values = np.full((size, size), np.nan)
    values[rows, columns] = values[columns, rows] = edges
    return values


def _named_pairs(header: list[str], parcels: int) -> tuple[frozenset[str], ...]:
    """From names such as `PCC-mPFC` or `edge_1_2`, if they split into just so many parcels."""
    for mark in ("<->", "--", "__", "_to_", "~", "|", ":", " - ", "-", "_", "."):
        parts = [[part.strip() for part in name.split(mark)] for name in header]
        prefixes = {tuple(own[:-2]) for own in parts}
        pairs = tuple(frozenset(own[-2:]) for own in parts)
        if len(prefixes) == 1 and all(len(pair) == 2 for pair in pairs) and len(frozenset().union(*pairs)) == parcels:
            return pairs
    return ()


@lru_cache(maxsize=1)
def _parcels_of(pairs: tuple[frozenset[str], ...], parcels: int, order: EdgeOrder) -> list[str] | None:
    """Each parcel is the name that all its edges share. None if they share none, as the edges are in another order."""
    edges = _mirrored(np.arange(len(pairs), dtype=float), parcels, order, 1)
    shared = [frozenset.intersection(*(pairs[int(edge)] for edge in row[~np.isnan(row)])) for row in edges]
    return [min(names) for names in shared] if all(len(names) == 1 for names in shared) else None


def _is_constant(diagonal: NDArray[np.floating]) -> bool:
    """But for missing parcels."""
    known = diagonal[~np.isnan(diagonal)]
    return bool(np.allclose(known, known[:1], atol=2e-3))


def _listed_subjects(held: Matrix, count: int) -> list[str] | None:
    fitting = (names for variable, names in held.lists.items() if is_of_subjects(variable) and len(names) == count)
    return next(fitting, None)
