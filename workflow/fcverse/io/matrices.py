"""Reads a numeric matrix, with its names if it has any, from text, a workbook, NumPy or MATLAB."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcverse.core.errors import InputError, suggest
from fcverse.io.text_matrices import read_text_matrix

MAX_VALUES = 100_000_000
_MATLAB_NUMBERS = {"double", "single", "logical", "sparse"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Matrix:
    """Values as the file lays them out, in its own float type, with NaN for missing ones."""

    values: NDArray[np.floating]
    column_names: list[str] | None = None
    row_names: list[str] | None = None
    note: str = ""
    """What was passed over, if anything."""


def read_matrix(path: str | Path, variable: str | None = None, size: int | None = None) -> Matrix:
    """Read a matrix. In a .mat file it is `variable`, or else the only matrix with `size` rows or columns."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    suffix = path.suffix.casefold()
    if suffix == ".npy":
        return Matrix(_read_npy(path))
    if suffix == ".mat":
        return _read_mat(path, variable, size)
    if suffix in {".npz", ".pkl", ".pickle", ".h5", ".hdf5", ".gz", ".nii"}:
        raise InputError(f"{path}: a matrix cannot be read from this kind of file. Use .npy, .mat, .tsv or .csv.")
    return Matrix(*read_text_matrix(path))


def check_shape(path: Path, shape: Shape) -> None:
    """Refuse what is no matrix, or too large a one, before it is loaded."""
    if len(shape) != 2 or 0 in shape:
        raise InputError(f"{path}: holds an array of shape {shape}; a matrix with rows and columns is needed.")
    if shape[0] * shape[1] > MAX_VALUES:
        raise InputError(f"{path}: holds {shape[0]} x {shape[1]} values; the limit is {MAX_VALUES:,}.")


def as_floats(path: Path, values: NDArray[Any]) -> NDArray[np.floating]:
    """A copy in native byte order. Whole numbers become float64; infinite values are refused."""
    if values.dtype.kind not in "fiub":
        raise InputError(f"{path}: holds values of type {values.dtype}; real numbers are needed.")
    floats = np.array(values, dtype=values.dtype.newbyteorder("=") if values.dtype.kind == "f" else np.float64)
    if np.isinf(floats).any():
        row, column = np.argwhere(np.isinf(floats))[0] + 1
        raise InputError(f"{path}, row {row}, column {column}: the value is infinite. Write NaN if it is missing.")
    return floats


def _read_npy(path: Path) -> NDArray[np.floating]:
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: not a whole .npy file of plain numbers ({error}). Save it again.") from None
    check_shape(path, values.shape)
    return as_floats(path, values)


def _read_mat(path: Path, variable: str | None, size: int | None) -> Matrix:
    from zlib import error as ZlibError

    from scipy.io.matlab import MatReadError, matfile_version

    def choose(shapes: Mapping[str, Shape]) -> str:
        name = _choose_variable(path, shapes, variable, size)
        check_shape(path, shapes[name])
        return name

    try:
        read = _read_hdf5_mat if matfile_version(path)[0] == 2 else _read_classic_mat
        values, name, count = read(path, choose)
    except InputError:
        raise
    except (MatReadError, ValueError, TypeError, IndexError, OSError, ZlibError) as error:
        raise InputError(f"{path}: not a whole MATLAB file ({error}). Save it again.") from None
    note = f"read {name!r}, one of {count} numeric variables" if count > 1 and not variable else ""
    return Matrix(as_floats(path, values), note=note)


def _read_classic_mat(path: Path, choose: Callable[[Mapping[str, Shape]], str]) -> tuple[NDArray[Any], str, int]:
    from scipy.io import loadmat, whosmat

    shapes = {name: shape for name, shape, kind in whosmat(path) if kind in _MATLAB_NUMBERS}
    name = choose(shapes)
    values = loadmat(path, variable_names=[name])[name]
    return values if isinstance(values, np.ndarray) else values.toarray(), name, len(shapes)


def _read_hdf5_mat(path: Path, choose: Callable[[Mapping[str, Shape]], str]) -> tuple[NDArray[Any], str, int]:
    """Version 7.3 stores each array transposed."""
    import h5py

    with h5py.File(path, "r") as file:
        shapes = {
            name: item.shape[::-1]
            for name, item in file.items()
            if isinstance(item, h5py.Dataset)
            and np.bytes_(item.attrs.get("MATLAB_class", "double")).decode() in _MATLAB_NUMBERS
        }
        name = choose(shapes)
        return file[name][()].T, name, len(shapes)


def _choose_variable(path: Path, shapes: Mapping[str, Shape], variable: str | None, size: int | None) -> str:
    if variable:
        if variable not in shapes:
            raise InputError(f"{path}: there is no numeric variable {variable!r}. {suggest(variable, shapes)}")
        return variable
    matrices = [name for name, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
    fitting = [name for name in matrices if size in shapes[name]] or matrices
    if len(fitting) == 1:
        return fitting[0]
    if not fitting:
        raise InputError(
            f"{path}: holds no numeric matrix. Save one as a variable of its own, not in a struct or cell."
        )
    listed = ", ".join(f"{name} ({shapes[name][0]} x {shapes[name][1]})" for name in fitting[:10])
    raise InputError(f"{path}: holds several matrices: {listed}. Name one with `variable`.")
