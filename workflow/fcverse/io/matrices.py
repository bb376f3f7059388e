"""Reads a numeric matrix, with its names if it has any, from text, a workbook, NumPy, MATLAB, AFNI or CIFTI."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcverse.core.errors import InputError
from fcverse.io import conn
from fcverse.io.mat_files import Shape, open_mat
from fcverse.io.matlab import read_mat
from fcverse.io.named_arrays import Matrix
from fcverse.io.netcc import read_netcc
from fcverse.io.text_matrices import read_text_matrix

MAX_VALUES = 100_000_000
MAX_STACK_VALUES = 1_000_000_000
LARGEST = 1e30
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, OSError, RuntimeError)


def read_matrix(
    path: str | Path, variable: str | None = None, size: int | None = None, parcels: Sequence[str] | None = None
) -> Matrix:
    """Read a matrix. In a .mat file it is `variable`, or else the only matrix with `size` rows or columns.

    The names of the `parcels` show which of that file's lists names its own.
    """
    path = Path(path)

    def fits(shape: Shape) -> bool:
        return len(shape) == 2 and min(shape) > 1 and (size is None or size in shape)

    matrix = _read(path, variable, fits, may_be_stack=False)
    check_shape(path, matrix.values.shape)
    return replace(matrix, values=as_floats(path, matrix.values)).named_by_lists(path, parcels)


def read_array(path: Path, variable: str | None, fits: Callable[[Shape], bool]) -> Matrix:
    """A vector, a matrix or a stack, with its values as they are stored. Those of a .npy file stay on disk."""
    return _read(path, variable, fits, may_be_stack=True)


def joined_sessions(path: Path) -> list[str]:
    """The sessions that a file holds end to end, as CONN's do."""
    if path.suffix.casefold() != ".mat":
        return []
    with _reading_mat(path), open_mat(path) as file:
        return conn.sessions(file)


def _read(path: Path, variable: str | None, fits: Callable[[Shape], bool], may_be_stack: bool) -> Matrix:
    check = _check_stack if may_be_stack else check_shape
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    suffix = path.suffix.casefold()
    if suffix == ".npy":
        values = _open_npy(path)
        check(path, values.shape)
        return Matrix(values)
    if suffix == ".mat":
        with _reading_mat(path):
            return read_mat(path, variable, fits, partial(check, path))
    if suffix == ".netcc":
        return read_netcc(path, variable)
    if path.name.casefold().endswith((".ptseries.nii", ".pconn.nii")):
        return _read_cifti(path)
    if suffix in {".npz", ".pkl", ".pickle", ".h5", ".hdf5", ".gz", ".nii"}:
        raise InputError(f"{path}: a matrix cannot be read from this kind of file. Use .npy, .mat, .tsv or .csv.")
    return read_text_matrix(path, may_be_stack)


def check_shape(path: Path, shape: Shape) -> None:
    """Refuse what is no matrix, or too large a one, before it is loaded."""
    if len(shape) != 2 or 0 in shape:
        stack = " Give a stack of FC matrices as `matrix_path`, with a column `slice`." if len(shape) == 3 else ""
        raise InputError(f"{path}: holds an array of shape {shape}; a matrix with rows and columns is needed.{stack}")
    if shape[0] * shape[1] > MAX_VALUES:
        raise InputError(f"{path}: holds {shape[0]} x {shape[1]} values; the limit is {MAX_VALUES:,}.")


def _check_stack(path: Path, shape: Shape) -> None:
    if not 1 <= len(shape) <= 3 or 0 in shape:
        raise InputError(
            f"{path}: holds an array of shape {shape}. Save a matrix, a row of edges, or a stack of either with one "
            "slice for each scan."
        )
    if prod(shape) > MAX_STACK_VALUES:
        raise InputError(f"{path}: holds {prod(shape):,} values; the limit is {MAX_STACK_VALUES:,}. Split the stack.")


def as_floats(path: Path, values: NDArray[Any]) -> NDArray[np.floating]:
    """A copy in native byte order. Whole numbers become float64; infinite values are refused.

    Only the diagonal of a square matrix may have them, as Fisher's z does.
    """
    if values.dtype.kind not in "fiub":
        raise InputError(f"{path}: holds values of type {values.dtype}; real numbers are needed.")
    floats = np.array(values, dtype=values.dtype.newbyteorder("=") if values.dtype.kind == "f" else np.float64)
    if np.isinf(floats).any():
        places = np.argwhere(np.isinf(floats))
        if floats.shape[0] != floats.shape[1] or len(places := places[places[:, 0] != places[:, 1]]):
            row, column = places[0] + 1
            raise InputError(f"{path}, row {row}, column {column}: the value is infinite. Write NaN if it is missing.")
    if floats.itemsize > 2 and (huge := np.argwhere((np.abs(floats) > LARGEST) & np.isfinite(floats))).size:
        row, column = huge[0] + 1
        raise InputError(f"{path}, row {row}, column {column}: the value is too large to be a measurement.")
    return floats


def _open_npy(path: Path) -> NDArray[Any]:
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, OSError, SyntaxError, TypeError, OverflowError, TokenError) as error:
        raise InputError(f"{path}: not a whole .npy file of plain numbers ({error}). Save it again.") from None


def _read_cifti(path: Path) -> Matrix:
    from xml.parsers.expat import ExpatError

    from nibabel.cifti2 import Cifti2HeaderError, Cifti2Image, ParcelsAxis, SeriesAxis
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError
    from nibabel.wrapstruct import WrapStructError

    damage = (ExpatError, Cifti2HeaderError, ImageFileError, HeaderDataError, WrapStructError)
    with _reading(path, "CIFTI", *damage):
        image = Cifti2Image.from_filename(path)
        check_shape(path, image.shape)
        axes, values = [image.header.get_axis(0), image.header.get_axis(1)], np.asanyarray(image.dataobj)
    if not (isinstance(axes[0], SeriesAxis | ParcelsAxis) and isinstance(axes[1], ParcelsAxis)):
        raise InputError(f"{path}: this CIFTI file holds neither a series nor a row of a matrix for each parcel.")
    rows, columns = ([str(name) for name in axis.name] if isinstance(axis, ParcelsAxis) else None for axis in axes)
    return Matrix(values, columns, rows)


@contextmanager
def _reading(path: Path, kind: str, *damage: type[Exception]) -> Iterator[None]:
    """Libraries report a damaged file with whatever error the damage happens to cause."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE + damage as error:
        raise InputError(f"{path}: not a whole {kind} file ({error}). Save it again.") from None


def _reading_mat(path: Path) -> AbstractContextManager[None]:
    from zlib import error as ZlibError

    from scipy.io.matlab import MatReadError

    return _reading(path, "MATLAB", MatReadError, ZlibError)
