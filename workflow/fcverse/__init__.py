"""fcverse: a multiverse of functional brain networks. The notebook functions load on first use."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"
_HOMES = {
    "estimate_fc": "fcverse.methods.connectivity.api",
    "build_graph": "fcverse.methods.graphs.build",
    "measure_graph": "fcverse.methods.graphs.measure",
    "cross_modularity": "fcverse.methods.structure.cross_modularity",
    "fit_eiv": "fcverse.methods.eiv.lines",
    "score": "fcverse.analyses.verdict.api",
    "fit_effect": "fcverse.analyses.hypothesis.api",
    "Infeasible": "fcverse.core.errors",
    "open_result": "fcverse.engine.results",
    "open_study": "fcverse.results.study",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fcverse' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
