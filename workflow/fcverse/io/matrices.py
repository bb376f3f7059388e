"""Reads a numeric matrix, with its names if it has any, from text, a workbook, NumPy, MATLAB or CIFTI."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcverse.core.errors import InputError, suggest
from fcverse.io.text_matrices import read_text_matrix

MAX_VALUES = 100_000_000
LARGEST = 1e30
_MATLAB_NUMBERS = {"double", "single", "logical", "sparse"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_CONN_COVARIATES = re.compile(r"Gr[ea]y Matter|White Matter|CSF|Effect of .*|realignment|scrubbing|QC_.*")
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, OSError, RuntimeError)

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
    if path.name.casefold().endswith((".ptseries.nii", ".pconn.nii")):
        return _read_cifti(path)
    if suffix in {".npz", ".pkl", ".pickle", ".h5", ".hdf5", ".gz", ".nii"}:
        raise InputError(f"{path}: a matrix cannot be read from this kind of file. Use .npy, .mat, .tsv or .csv.")
    values, column_names, row_names, note = read_text_matrix(path)
    return Matrix(as_floats(path, values), column_names, row_names, note)


def check_shape(path: Path, shape: Shape) -> None:
    """Refuse what is no matrix, or too large a one, before it is loaded."""
    if len(shape) != 2 or 0 in shape:
        raise InputError(f"{path}: holds an array of shape {shape}; a matrix with rows and columns is needed.")
    if shape[0] * shape[1] > MAX_VALUES:
        raise InputError(f"{path}: holds {shape[0]} x {shape[1]} values; the limit is {MAX_VALUES:,}.")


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


def _read_npy(path: Path) -> NDArray[np.floating]:
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OSError, SyntaxError, TypeError, OverflowError, TokenError) as error:
        raise InputError(f"{path}: not a whole .npy file of plain numbers ({error}). Save it again.") from None
    check_shape(path, values.shape)
    return as_floats(path, values)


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
    return Matrix(as_floats(path, values), columns, rows)


@contextmanager
def _reading(path: Path, kind: str, *damage: type[Exception]) -> Iterator[None]:
    """Libraries report a damaged file with whatever error the damage happens to cause."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE + damage as error:
        raise InputError(f"{path}: not a whole {kind} file ({error}). Save it again.") from None


def _read_mat(path: Path, variable: str | None, size: int | None) -> Matrix:
    from zlib import error as ZlibError

    from scipy.io.matlab import MatReadError

    with _reading(path, "MATLAB", MatReadError, ZlibError), _open_mat(path) as (shapes, cells, load):
        if {"data", "names"} <= cells and variable not in shapes:
            sessions = load("data_sessions").ravel() if "data_sessions" in shapes else None
            return _conn_series(path, load("data"), load("names"), sessions, variable)
        name = _choose_variable(path, shapes, variable, size)
        check_shape(path, shapes[name])
        values = load(name)
    note = f"read {name!r}, one of {len(shapes)} numeric variables" if len(shapes) > 1 and not variable else ""
    return Matrix(as_floats(path, values), note=note)


@contextmanager
def _open_mat(path: Path) -> Iterator[tuple[dict[str, Shape], set[str], Callable[[str], Any]]]:
    """The shapes of the numeric variables, the names of the cell arrays, and a function that loads either."""
    from scipy.io.matlab import loadmat, matfile_version, whosmat

    def classic(name: str) -> Any:
        values = loadmat(path, variable_names=[name], chars_as_strings=False)[name]
        if not isinstance(values, np.ndarray):
            return values.toarray()
        return list(values.ravel()) if values.dtype == object else values

    def hdf5(name: str) -> Any:
        """Version 7.3 stores each array transposed, and a cell as a reference."""
        values = file[name][()]
        return [file[cell][()].T for cell in values.ravel()] if values.dtype == object else values.T

    with ExitStack() as stack:
        if modern := matfile_version(path)[0] == 2:
            import h5py

            file = stack.enter_context(h5py.File(path, "r"))
            held = [
                (name, item.shape[::-1], np.bytes_(item.attrs.get("MATLAB_class", "double")).decode())
                for name, item in file.items()
                if isinstance(item, h5py.Dataset)
            ]
        else:
            held = whosmat(path)
        shapes = {name: shape for name, shape, kind in held if kind in _MATLAB_NUMBERS}
        yield shapes, {name for name, _, kind in held if kind == "cell"}, hdf5 if modern else classic


def _conn_series(path: Path, data: list[Any], names: list[Any], sessions: Any, session: str | None) -> Matrix:
    """CONN's ROI_Subject*_Condition*.mat has a cell for each region, tissue and covariate, with sessions end to end."""
    texts = ["".join(letter if isinstance(letter, str) else chr(letter) for letter in name.flat) for name in names]
    regions = [
        (name, values[:, 0])
        for name, values in zip(texts, data, strict=True)
        if values.ndim == 2 and values.shape[1] and not _CONN_COVARIATES.fullmatch(name)
    ]
    values = np.column_stack([values for _, values in regions])
    check_shape(path, values.shape)
    held = [] if sessions is None else [f"{number:g}" for number in np.unique(sessions)]
    if session in held:
        values = values[sessions == float(session)]
    elif session or len(held) > 1:
        raise InputError(
            f"{path}: holds CONN's session(s) {', '.join(held) or 'unnumbered'} end to end. List the file once for "
            "each session, with its number in a column `variable`."
        )
    note = f"passed over {len(texts) - len(regions)} of CONN's tissues and covariates" * (len(texts) > len(regions))
    return Matrix(as_floats(path, values), [name for name, _ in regions], note=note)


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
