"""Reads MATLAB files of any version, CONN's among them."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fcverse.core.errors import InputError, some, suggest
from fcverse.io.named_arrays import OF_PARCELS, OF_SUBJECTS, Matrix
from fcverse.io.parcel_names import is_nuisance

Shape = tuple[int, ...]
_NUMBERS = {"double", "single", "logical", "sparse"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_LABEL_NUMBERS = re.compile(r"(?i)labels?|rois?|(roi|parcel|region|node)_?(labels?|ids?|index|indices|idx|numbers?)")
_NO_OBJECTS = "Only MATLAB reads those. Save it again with plain arrays, and with names as `cellstr(names)`."


@dataclass(frozen=True)
class _MatFile:
    path: Path
    shapes: dict[str, Shape]
    kinds: dict[str, str]
    load: Callable[[str], Any]
    """Gives an array; of text, an array of single letters; and of a cell array, a list of these."""

    @property
    def numeric(self) -> dict[str, Shape]:
        return {name: shape for name, shape in self.shapes.items() if self.kinds[name] in _NUMBERS}

    def has_cells(self, *names: str) -> bool:
        return all(self.kinds.get(name) == "cell" for name in names)

    def texts(self, name: str) -> list[str] | None:
        """A cell array of texts, or the rows of a character matrix."""
        items = list(map(_unwrapped, self.load(name)))
        if not all(isinstance(item, np.ndarray) and (item.dtype.kind == "U" or not item.size) for item in items):
            return None
        return ["".join(item.flat).strip() for item in items]


def _unwrapped(item: Any) -> Any:
    """MATLAB's `textscan` and `regexp` leave each text in a cell of its own."""
    cells = list(item.flat) if isinstance(item, np.ndarray) and item.dtype == object else item
    return cells[0] if isinstance(cells, list) and len(cells) == 1 else item


def read_mat(path: Path, variable: str | None, fits: Callable[[Shape], bool], check: Callable[[Shape], None]) -> Matrix:
    """`variable`, or else the only array that `fits`. `check` may refuse its shape before it is loaded."""
    with _opened(path) as file:
        numeric = file.numeric
        if file.has_cells("data", "names") and variable not in numeric:
            return _conn_series(file, variable)
        if "Z" in numeric and file.has_cells("names", "names2") and variable in (None, "Z"):
            check(numeric["Z"])
            return _conn_matrices(file)
        name = _choose_variable(path, numeric, variable, fits)
        check(numeric[name])
        matrix = Matrix(file.load(name), lists=_lists(file, numeric[name]))
    if len(numeric) > 1 and not variable:
        matrix = matrix.noting(f"read {name!r}, one of {len(numeric)} numeric variables")
    return matrix


@contextmanager
def _opened(path: Path) -> Iterator[_MatFile]:
    from scipy.io.matlab import loadmat, matfile_version, whosmat

    def classic(name: str) -> Any:
        values = loadmat(path, variable_names=[name], chars_as_strings=False)[name]
        if not isinstance(values, np.ndarray):
            return values.toarray()
        return list(values.ravel()) if values.dtype == object else values

    if matfile_version(path)[0] != 2:
        try:
            held = whosmat(path, chars_as_strings=False)
        except TypeError:  # SciPy cannot list an object
            raise InputError(f"{path}: is damaged, or holds a string, table or other object. {_NO_OBJECTS}") from None
        yield _MatFile(path, {name: shape for name, shape, _ in held}, {name: kind for name, _, kind in held}, classic)
        return

    import h5py

    def kind_of(item: Any) -> str:
        return np.bytes_(item.attrs.get("MATLAB_class", "double")).decode()

    def hdf5(item: Any) -> Any:
        """Version 7.3 stores each array transposed, a letter as its number, and a cell as a reference."""
        if not isinstance(item, h5py.Dataset) or item.attrs.get("MATLAB_empty"):
            return np.empty((0, 0))
        values = item[()]
        if values.dtype == object:
            return [hdf5(file[cell]) for cell in values.ravel()]
        return values.astype(np.uint32).view("U1").T if kind_of(item) == "char" else values.T

    with h5py.File(path, "r") as file:
        items = {name: item for name, item in file.items() if isinstance(item, h5py.Dataset)}
        shapes = {name: item.shape[::-1] for name, item in items.items()}
        kinds = {name: kind_of(item) for name, item in items.items()}
        yield _MatFile(path, shapes, kinds, lambda name: hdf5(items[name]))


def _choose_variable(
    path: Path, shapes: Mapping[str, Shape], variable: str | None, fits: Callable[[Shape], bool]
) -> str:
    if variable:
        if variable not in shapes:
            raise InputError(f"{path}: there is no numeric variable {variable!r}. {suggest(variable, shapes)}")
        return variable
    matrices = [name for name, shape in shapes.items() if min(shape) > 1]
    vectors = [name for name, shape in shapes.items() if max(shape) > 1]
    fitting = [name for name in vectors if fits(shapes[name])] or matrices or vectors
    if len(fitting) == 1:
        return fitting[0]
    if not fitting:
        raise InputError(
            f"{path}: holds no numeric matrix. Save one as a variable of its own, not in a struct or cell; "
            "`cat(3, cells{:})` makes a stack of a cell array."
        )
    listed = ", ".join(f"{name} ({' x '.join(map(str, shapes[name]))})" for name in fitting[:10])
    raise InputError(
        f"{path}: holds several matrices: {listed}. "
        f"Name one in a column `variable` or, for `fcverse init`, as {path.name}:NAME."
    )


def _lists(file: _MatFile, shape: Shape) -> dict[str, list[str]]:
    """The lists of text, and then those of whole numbers, that could name the parcels or the subjects of an array."""
    found = {}
    for name, kind in file.kinds.items():
        if kind in ("string", "table", "categorical") and OF_PARCELS.search(name):
            raise InputError(f"{file.path}: {name!r} may name its parcels, but is a {kind}. {_NO_OBJECTS}")
        if kind in ("cell", "char"):
            length = file.shapes[name][0] if kind == "char" else int(np.prod(file.shapes[name]))
            if length > 1 and (length in shape or OF_PARCELS.search(name) or OF_SUBJECTS.search(name)):
                found[name] = file.texts(name)
    for name, own in file.numeric.items():
        if (_LABEL_NUMBERS.fullmatch(name) or OF_SUBJECTS.search(name)) and 1 < max(own) == np.prod(own):
            numbers = file.load(name).ravel().tolist()
            if len(set(numbers)) == len(numbers) and all(float(number).is_integer() for number in numbers):
                found[name] = [f"{number:.0f}" for number in numbers]
    return {name: texts for name, texts in found.items() if texts}


def _conn_names(file: _MatFile, variable: str) -> list[str]:
    names = file.texts(variable)
    if names is None:
        raise InputError(f"{file.path}: its cell array {variable!r} does not hold names, as it does in CONN's files.")
    return names


def _conn_matrices(file: _MatFile) -> Matrix:
    """CONN's resultsROI_*.mat has Z as sources x targets x subjects. The targets include tissues and other regions."""
    values, sources, targets = file.load("Z"), _conn_names(file, "names"), _conn_names(file, "names2")
    if values.shape[:2] != (len(sources), len(targets)):
        raise InputError(f"{file.path}: `names` and `names2` do not count the rows and columns of Z. Save it again.")
    regions = [name for name in sources if not is_nuisance(name)]
    if lacking := [name for name in regions if name not in targets]:
        raise InputError(f"{file.path}: Z has no column for {some(lacking)}. Make every source a target too.")
    rows, columns = [sources.index(name) for name in regions], [targets.index(name) for name in regions]
    matrix = Matrix(values[np.ix_(rows, columns)], regions, regions, is_fisher_z=True)
    if others := [name for name in dict.fromkeys(sources + targets) if name not in regions]:
        return matrix.noting(f"passed over {len(others)} of CONN's tissues and further targets: {some(others)}")
    return matrix


def _conn_series(file: _MatFile, session: str | None) -> Matrix:
    """CONN's ROI_Subject*.mat has a cell for each region, tissue and covariate. A covariate has no coordinates."""
    names, data = _conn_names(file, "names"), file.load("data")
    places = file.load("xyz") if file.has_cells("xyz") else []
    covariates = {name for name, xyz in zip(names, places, strict=False) if xyz.size and np.isnan(xyz).all()}
    regions = [
        (name, values[:, 0])
        for name, values in zip(names, data, strict=True)
        if values.ndim == 2 and values.size and not is_nuisance(name) and name not in covariates
    ]
    values = np.column_stack([values for _, values in regions])
    matrix = Matrix(values[_frames_of_session(file, session, len(values))], [name for name, _ in regions])
    if len(names) > len(regions):
        return matrix.noting(f"passed over {len(names) - len(regions)} of CONN's tissues and covariates")
    return matrix


def _frames_of_session(file: _MatFile, session: str | None, frames: int) -> Any:
    """Each file of a condition holds all sessions end to end, and only that of condition 000 says where they meet."""
    if "data_sessions" in file.numeric:
        sessions = file.load("data_sessions").ravel()
        held = [f"{number:g}" for number in np.unique(sessions)]
        if session in held:
            return sessions == float(session)
        if session or len(held) > 1:
            raise InputError(
                f"{file.path}: holds CONN's session(s) {', '.join(held)} end to end. List the file once for each "
                "session, with its number in a column `variable`."
            )
    elif session or (_is_of_a_condition(file) and not _is_one_whole_session(file, frames)):
        raise InputError(
            f"{file.path}: CONN joins all sessions in the file of a condition, and does not say where they meet. Give "
            "the subject's Condition000.mat, once for each session, with its number in a column `variable`."
        )
    return slice(None)


def _is_of_a_condition(file: _MatFile) -> bool:
    return bool(
        {"conditionname", "conditionweights"} & set(file.kinds) or re.search(r"Condition0*[1-9]", file.path.name)
    )


def _is_one_whole_session(file: _MatFile, frames: int) -> bool:
    """The fourth of a condition's weights numbers the frames within each session, and is 0 outside the condition."""
    weights = file.load("conditionweights") if file.has_cells("conditionweights") else []
    return len(weights) >= 4 and np.array_equal(weights[3].ravel(), np.arange(1, frames + 1))


def conn_sessions(path: Path) -> list[str]:
    """The sessions in one of CONN's files of series; none for any other MATLAB file."""
    with _opened(path) as file:
        if not (file.has_cells("data", "names") and "data_sessions" in file.numeric):
            return []
        return [f"{number:g}" for number in np.unique(file.load("data_sessions"))]
