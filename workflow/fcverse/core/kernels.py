"""Compiles numerical kernels with numba, and caches them safely."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba.core.caching import UserProvidedCacheLocator

from fcverse.core.folders import cache_folder
from fcverse.core.source import code_hash

Function = TypeVar("Function", bound=Callable[..., Any])

# Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise it hands each N x N table back to
# the system, and fetching the next one's pages can take as long as filling them.
np.empty(31 * 2**20, np.uint8)


class ByCode(UserProvidedCacheLocator):
    """Names a kernel's cache after its code and that of all it calls, and after the processor.

    numba itself notices a change to a kernel's own file, but not to a callee in another, and compiles again when
    the installation moves. Unlike nodes of a cluster share a home.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._code = code_hash(Path(function.__code__.co_filename))
        self._py_file, self._lineno = function.__code__.co_filename, function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., Any], _: str) -> Self:
        return cls(function)

    def get_cache_path(self) -> str:
        return str(cache_folder() / "kernels" / (numba.config.CPU_NAME or get_host_cpu_name()) / self._code)

    def get_source_stamp(self) -> str:
        return self._code


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, single-threaded and cached."""

    def compile_lazily(function: Function) -> Function:
        before = numba.config.CACHE_LOCATOR_CLASSES
        numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.ByCode"
        try:
            compiled = numba.njit(cache=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
        finally:
            numba.config.CACHE_LOCATOR_CLASSES = before
        if typed := getattr(compiled, "get_call_template", None):
            # Otherwise numba compiles a kernel again for each constant that another kernel passes to it.
            compiled.get_call_template = lambda args, named: typed(tuple(map(numba.types.unliteral, args)), named)
        return cast(Function, compiled)

    return compile_lazily
