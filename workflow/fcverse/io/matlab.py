"""Finds the matrix in a MATLAB file, and the lists beside it that could name its parcels or subjects."""

import re
from collections.abc import Callable, Mapping
from math import prod
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from fcverse.core.errors import InputError, suggest
from fcverse.io import conn
from fcverse.io.mat_files import NO_OBJECTS, MatFile, Shape, open_mat, texts_of
from fcverse.io.named_arrays import Matrix, is_of_parcels, is_of_subjects

_LABEL_NUMBERS = re.compile(r"(?i)labels?|rois?|(roi|parcel|region|node)_?(labels?|ids?|index|indices|idx|numbers?)")
_OBJECTS = ("string", "table", "categorical", "string or other object")


def read_mat(path: Path, variable: str | None, fits: Callable[[Shape], bool], check: Callable[[Shape], None]) -> Matrix:
    """`variable`, or else the only array that `fits`. `check` may refuse its shape before it is loaded."""
    with open_mat(path) as file:
        numeric = file.numeric
        if conn.holds_series(file) and variable not in numeric:
            return conn.read_series(file, variable)
        if conn.holds_matrices(file) and variable in (None, "Z"):
            check(numeric["Z"])
            return conn.read_matrices(file)
        name = _choose_variable(path, numeric, variable, fits)
        check(numeric[name])
        matrix = Matrix(file.load(name), lists=_lists_of_text(file, numeric[name]) | _lists_of_numbers(file))
    if len(numeric) > 1 and not variable:
        matrix = matrix.noting(f"read {name!r}, one of {len(numeric)} numeric variables")
    return matrix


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
    fitting = [name for name in fitting if "." not in name] or fitting  # a struct beside a matrix holds its settings
    if len(fitting) == 1:
        return fitting[0]
    if not fitting:
        raise InputError(
            f"{path}: holds no numeric matrix outside a cell array or an array of structs. Save one; "
            "`cat(3, cells{:})` or `cat(3, structs.field)` makes a stack of those."
        )
    listed = ", ".join(f"{name} ({' x '.join(map(str, shapes[name]))})" for name in fitting[:10])
    raise InputError(
        f"{path}: holds several matrices: {listed}. "
        f"Name one in a column `variable` or, for `fcverse init`, as {path.name}:NAME."
    )


def _lists_of_text(file: MatFile, shape: Shape) -> dict[str, list[str]]:
    """Those that could go with an array of this shape, by their length or their variable's name."""
    lists = {}
    for name, variable in file.variables.items():
        if variable.kind in _OBJECTS and _may_be_names(name):
            raise InputError(f"{file.path}: {name!r} may name its parcels, but is a {variable.kind}. {NO_OBJECTS}")
        if variable.kind not in ("cell", "char"):
            continue
        lengths = variable.shape[:1] if variable.kind == "char" else variable.shape
        if any(length in shape for length in lengths if length > 1) or is_of_parcels(name) or is_of_subjects(name):
            values = variable.load()
            columns = {name: values} if variable.kind == "char" else _columns(name, values)
            for column, items in columns.items():
                texts = texts_of(items)
                if texts and len(texts) > 1:
                    lists[column] = texts
    return lists


def _may_be_names(variable: str) -> bool:
    """Of a struct's many settings, only a field such as `labels` counts, and not `name` or `atlas`."""
    _, inside, field = variable.rpartition(".")
    return is_of_parcels(field) and (not inside or (field.endswith("s") and field != "atlas"))


def _columns(name: str, cells: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """A cell array is one list, or a table with a list in each column."""
    if cells.ndim != 2 or min(cells.shape) <= 1:
        return {name: cells.ravel()}
    table = cells if len(cells) >= cells.shape[1] else cells.T
    return {f"{name}, column {place + 1}": table[:, place] for place in range(table.shape[1])}


def _lists_of_numbers(file: MatFile) -> dict[str, list[str]]:
    """Distinct whole numbers under a name for parcels' labels or for subjects."""
    lists = {}
    for name, shape in file.numeric.items():
        named = _LABEL_NUMBERS.fullmatch(name.rpartition(".")[2]) or is_of_subjects(name)
        if named and 1 < max(shape) == prod(shape):
            numbers = file.load(name).ravel().tolist()
            if len(set(numbers)) == len(numbers) and all(float(number).is_integer() for number in numbers):
                lists[name] = [f"{number:.0f}" for number in numbers]
    return lists
