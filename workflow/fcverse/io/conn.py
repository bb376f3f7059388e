"""Reads the MATLAB files of the CONN toolbox: its series of regions, and its matrices."""

import re
from typing import Any

import numpy as np

from fcverse.core.errors import InputError, some
from fcverse.io.mat_files import MatFile, texts_of
from fcverse.io.named_arrays import Matrix
from fcverse.io.parcel_names import is_nuisance


def holds_series(file: MatFile) -> bool:
    return file.has_cells("data", "names")


def holds_matrices(file: MatFile) -> bool:
    return "Z" in file.numeric and file.has_cells("names", "names2")


def sessions(file: MatFile) -> list[str]:
    """The sessions that a file of series says it holds; none for any other file."""
    if not (holds_series(file) and "data_sessions" in file.numeric):
        return []
    return [f"{number:g}" for number in np.unique(file.load("data_sessions"))]


def _names(file: MatFile, variable: str) -> list[str]:
    names = texts_of(file.load(variable).ravel())
    if names is None:
        raise InputError(f"{file.path}: its cell array {variable!r} does not hold names, as it does in CONN's files.")
    return names


def read_matrices(file: MatFile) -> Matrix:
    """CONN's resultsROI_*.mat has Z as sources x targets x subjects. The targets include tissues and other regions."""
    values, sources, targets = file.load("Z"), _names(file, "names"), _names(file, "names2")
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


def read_series(file: MatFile, session: str | None) -> Matrix:
    """CONN's ROI_Subject*.mat has a cell for each region, tissue and covariate. A covariate has no coordinates."""
    names, data = _names(file, "names"), file.load("data").ravel()
    places = list(file.load("xyz").flat) if file.has_cells("xyz") else []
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


def _frames_of_session(file: MatFile, session: str | None, frames: int) -> Any:
    """Each file of a condition holds all sessions end to end, and only that of condition 000 says where they meet."""
    held = sessions(file)
    if held:
        if session in held:
            return file.load("data_sessions").ravel() == float(session)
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


def _is_of_a_condition(file: MatFile) -> bool:
    described = "conditionname" in file.variables or "conditionweights" in file.variables
    return described or re.search(r"Condition0*[1-9]", file.path.name) is not None


def _is_one_whole_session(file: MatFile, frames: int) -> bool:
    """The fourth of a condition's weights numbers the frames within each session, and is 0 outside the condition."""
    weights = list(file.load("conditionweights").flat) if file.has_cells("conditionweights") else []
    return len(weights) >= 4 and np.array_equal(weights[3].ravel(), np.arange(1, frames + 1))
