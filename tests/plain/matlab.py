"""Writes .mat files as MATLAB does. A list is a cell array, a dict a struct, a tuple of texts a character matrix."""

import h5py
import numpy as np
import scipy.io


def save_mat(path, version=5, **variables):
    if version == 5:
        return scipy.io.savemat(path, {name: _classic(value) for name, value in variables.items()})
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            _modern(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def _classic(value):
    if isinstance(value, dict):
        return {field: _classic(item) for field, item in value.items()}
    if not isinstance(value, list):
        return np.array(value)
    cells = np.empty((1, len(value)), object)
    for place, item in enumerate(value):
        cells[0, place] = _classic(item) if isinstance(item, list) else item
    return cells


def _modern(file, name, value):
    if isinstance(value, dict):
        item, kind = file.create_group(name), "struct"
        for field, own in value.items():
            _modern(file, f"{name}/{field}", own)
    elif isinstance(value, list):
        links = [[_modern(file, f"#refs#/{name}{place}", item).ref] for place, item in enumerate(value)]
        item, kind = file.create_dataset(name, data=links, dtype=h5py.ref_dtype), "cell"
    elif isinstance(value, str | tuple):
        rows = [value] if isinstance(value, str) else value
        letters = [list(map(ord, row.ljust(max(map(len, rows))))) for row in rows]
        item, kind = file.create_dataset(name, data=np.array(letters, np.uint16).T), "char"
    else:
        item, kind = file.create_dataset(name, data=np.atleast_2d(value).T), "double"
    item.attrs["MATLAB_class"] = np.bytes_(kind)
    return item
