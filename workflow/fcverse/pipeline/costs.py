"""What a job is expected to cost, from the size of its data.

The constants are fitted to jobs on the processor of docs/benchmarks.md. They serve `fcverse check`, the time left, and
the memory and time that a cluster job asks for. A method that is not listed gets a cautious default.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from fcverse.engine.plans import Job

SCHEDULING_SECONDS = 0.04
"""Snakemake's own work for each job."""
PLAIN, SCIPY, COMPILED = 0.2, 0.4, 0.75
"""Seconds to start a job that loads only NumPy; also SciPy's special functions; or numba or scipy.signal."""

ESTIMATORS = {
    "pearson": (25, 0.02, 0),
    "spearman": (60, 0.12, 0),
    "partial": (45, 0, 1),
    "tikhonov": (150, 0, 4),
    "coherence": (120, 0.02, 0.4),
    "mi_frequency": (70, 0.28, 0),
    "mi_time": (40, 0.18, 0.2),
    "wavelet_coherence": (2300, 0.4, 4.5),
    "tangent": (120, 0, 6),
    "shrinkage": (240, 0, 4),
    "group_shrinkage": (300, 0, 8),
    "pca": (260, 0, 4),
    "cautious_pca": (620, 0, 5),
    "factor": (300, 0, 170),
    "graphical_lasso": (300, 0, 80),
    "ledoit_wolf": (50, 0, 0.7),
    "rie": (320, 0.3, 2.5),
}
"""Nanoseconds a scan for each of frames x parcels, frames x parcels^2 and parcels^3, by the name of the function."""
FILTERS = {
    "eco_search": (0.1, 2.8, 0.01),
    "gce": (0.014, 2.5, 0.18),
    "mst": (0.002, 2, 0),
    "omst": (0.033, 2.8, 0.05),
    "pmfg": (0.05, 2.2, 0),
    "tmfg": (0.003, 1.9, 0),
    "otmfg": (0.055, 2.85, 0.05),
    "percolation": (0.002, 2, 0.15),
}
"""Of the compiled filters: seconds a graph at 458 nodes, its growth as a power of nodes, and a usual density."""


class Cost(NamedTuple):
    seconds: float
    memory_mb: float
    disk_mb: float


class _Work(NamedTuple):
    """A job's sizes as the formulas use them."""

    scans: int
    frames: int
    n: int
    values: int
    edges: int
    spec: dict[str, Any]
    hints: dict[str, Any]


def estimate(job: Job) -> Cost:
    scans, frames, n = job.size
    counts = {"needs": len(job.needs), "matrices": sum(name.startswith("fc/") for name in job.needs.values())}
    work = _Work(scans, frames, n, frames * n, n * n // 2, job.spec, job.hints | counts)
    return _STAGES.get(job.stage, _other)(work)


def is_light(job: Job) -> bool:
    """Whether it may run beside Snakemake, on a cluster's login node."""
    cost = estimate(job)
    return cost.seconds < 20 and cost.memory_mb < 1500


def usual_degree(function: str, options: dict[str, Any], n: int) -> float:
    """The mean degree that a filter tends to leave, on which the cost of the metrics depends."""
    name = _name(function)
    density = {"above": 0.05, "everything": 1}.get(name, FILTERS.get(name, (0, 0, 0))[2])
    return options.get("degree") or max(options.get("percent", 100 * density) * n / 100, 4)


def _name(function: str) -> str:
    return function.partition(":")[2]


def _images(w: _Work) -> Cost:
    return Cost(0.7 + w.frames * 4e-3, 400 + w.frames * 0.4 + w.values * 3e-5, w.values * 4e-6)


def _motion(w: _Work) -> Cost:
    return Cost(COMPILED + w.scans * (4e-3 + w.frames * 6e-5), 150, w.scans * w.frames * 6e-4)


def _series(w: _Work) -> Cost:
    reading = 5e-7 if w.hints.get("text") else 1.2e-8
    return Cost(PLAIN + w.scans * (3e-4 + w.values * reading), 40 + w.values * 1e-4, w.scans * w.values * 4e-6)


def _signals(w: _Work) -> Cost:
    start, memory = (COMPILED, 110) if _name(w.spec["band"]["function"]) == "butterworth" else (PLAIN, 45)
    disk = 0 if w.hints.get("dropped") else w.scans * w.values * 8e-6
    return Cost(start + w.scans * (7e-4 + w.values * 6e-8), memory + w.values * 8e-5, disk)


def _estimating(w: _Work) -> float:
    by_value, by_product, by_cube = ESTIMATORS.get(_name(w.spec["estimator"]["function"]), (500, 1, 10))
    return 5e-4 + 1e-9 * (w.values * (10 + by_value + by_product * w.n) + by_cube * w.n**3)


def _fc(w: _Work) -> Cost:
    compiled = _name(w.spec["estimator"]["function"]) in ("mi_time", "graphical_lasso")
    memory = (170 if compiled else 50) + w.values * 1e-4 + w.edges * 4e-4
    return Cost(
        (COMPILED if compiled else PLAIN) + w.hints.get("runs", w.scans) * _estimating(w),
        memory,
        w.scans * w.edges * 8e-6,
    )


def _scoring(w: _Work, features: int, resampled: int) -> float:
    """Seconds for ICC and QC-FC, their resamples, and fingerprints from a similarity matrix."""
    options = w.spec["scores"]
    mixed = any(model.startswith("lmm") for model in options["icc_models"])
    draws = len(options["icc_models"]) * options["bootstraps"] + options["permutations"]
    seconds = (COMPILED if mixed else SCIPY) + w.scans * features * 7e-8 + w.scans**2 * 4e-7
    seconds += draws * min(features, options["sample_edges"]) * (1e-8 + w.scans * 3e-11)
    return seconds + mixed * 2e-5 * (features + options["bootstraps"] * resampled)


def _similarity_mb(w: _Work) -> float:
    return w.scans**2 * 8e-6


def _edge_scores(w: _Work) -> Cost:
    seconds = _scoring(w, w.edges, min(w.edges, 100)) + w.scans**2 * w.edges * 2.5e-11
    memory = 65 + min(w.scans * w.edges * 2e-5, 350) + w.edges * 4e-4 + 4 * _similarity_mb(w)
    return Cost(seconds, memory, _similarity_mb(w) + w.edges * 6e-5)


def _topology(w: _Work) -> Cost:
    name = _name(w.spec["filter"]["function"])
    seconds, power, _ = FILTERS.get(name, (0.001, 2, 0))
    start, memory = (COMPILED, 160) if name in FILTERS else (PLAIN, 35)
    masks = w.scans * w.edges / 8e6
    each = 2e-4 + w.edges * 1e-8 + seconds * (w.n / 458) ** power
    return Cost(start + w.scans * each, memory + w.edges * 2e-4 + 2 * masks, masks / 5)


def _nodal(w: _Work) -> int:
    return w.hints.get("nodal", 0)


def _metrics(w: _Work) -> Cost:
    each = 8e-4 + w.edges * 6e-8 + 1.7e-8 * w.n * w.hints["degree"] ** 2 + _nodal(w) * (2e-4 + w.n**3 * 1e-10)
    seconds = COMPILED + w.scans * each + w.scans**2 * w.edges * 2.5e-11
    values = w.scans * (10 + _nodal(w) * w.n) * 8e-6
    memory = 165 + min(w.scans * w.edges * 2e-5, 120) + w.edges * (2e-4 + w.scans / 8e6) + 3 * _similarity_mb(w)
    return Cost(seconds, memory + 2 * values, _similarity_mb(w) + values + w.scans * 4e-4)


def _graph_scores(w: _Work) -> Cost:
    features = 7 + _nodal(w) * w.n
    seconds = _scoring(w, features, 7 + _nodal(w) * min(w.n, 100))
    return Cost(seconds, 100 + 5 * _similarity_mb(w) + w.scans * features * 3e-5, w.scans * 4e-4 + features * 4e-4)


def _communities(w: _Work) -> Cost:
    return Cost(COMPILED + (2 * w.scans + 400) * (5e-4 + w.edges * 3e-7), 170 + w.edges * 3e-4, 0.1)


def _prediction(w: _Work) -> Cost:
    draws = 20 + w.spec["options"]["permutations"]
    seconds = w.hints.get("outcomes", 1) * w.scans * w.edges * draws * 2e-9
    refitting = 1.5 * w.scans * _estimating(w._replace(spec=w.hints)) if "estimator" in w.hints else 0
    return Cost(1 + seconds + refitting, 250 + w.scans * w.edges * 4e-5, 0.3)


def _structure_parameters(w: _Work) -> Cost:
    """Some thirty values of the parameter, for each of a few subjects."""
    scans = min(w.scans, w.spec["subjects"])
    return Cost(1 + scans * (5 * _estimating(w) + 30 * w.edges * 5e-7), 200 + w.edges * 1e-3, 0.1)


def _gathering(start: float, by_need: float) -> Callable[[_Work], Cost]:
    """A summary grows with the number of cells."""

    def cost(w: _Work) -> Cost:
        needs = w.hints["needs"]
        return Cost(start + needs * by_need, 180 + needs * 0.06, needs * 0.01)

    return cost


def _verdict(w: _Work) -> Cost:
    cells, matrices = w.hints["needs"] / 2, w.hints["matrices"]
    seconds = 1 + cells * (0.02 + w.scans**2 * 1e-7 + cells * 3e-6) + matrices * w.scans * (w.edges * 1e-8 + 1.5e-3)
    return Cost(seconds, 200 + cells * 0.15 + w.scans * 0.02 + 3 * _similarity_mb(w), cells * 0.01)


def _other(w: _Work) -> Cost:
    return Cost(1 + w.scans * (1e-3 + w.edges * 1e-6), 200 + w.edges * 4e-4, 0.1)


_STAGES: dict[str, Callable[[_Work], Cost]] = {
    "simulated": lambda w: Cost(
        0.3 + w.scans * (w.frames * 3e-5 + w.values * 1e-7), 60, w.scans * w.frames * 5e-4 + w.scans * w.values * 4e-6
    ),
    "images": _images,
    "image_traces": lambda w: Cost(0.5 + w.frames * 3e-3, 700 + w.frames * 0.4, 0),
    "motion": _motion,
    "series": _series,
    "sample": lambda w: Cost(SCIPY + w.scans * 5e-4, 100, w.scans * 2e-4),
    "signals": _signals,
    "fc": _fc,
    "edge_scores": _edge_scores,
    "kernels": lambda w: Cost(2, 220, 0),
    "topology": _topology,
    "metrics": _metrics,
    "graph_scores": _graph_scores,
    "agreement": lambda w: Cost(PLAIN + w.scans * w.edges * 2e-7, 40 + w.edges * 2e-4, 0),
    "communities": _communities,
    "rank_control": _communities,
    "prediction": _prediction,
    "motion_only_prediction": _prediction,
    "motion_only_series": lambda w: Cost(1 + w.scans * w.frames * 0.012, 400, w.scans * w.values * 8e-6),
    "stored_prediction": lambda w: Cost(1 + w.scans * w.edges * 1e-7, 100 + w.scans * w.edges * 2e-5, 0.1),
    "structure_parameters": _structure_parameters,
    "confound": lambda w: Cost(8, 200, 1),
    "verdict": _verdict,
    "hypothesis": _verdict,
    "level_tests": _gathering(2, 1e-3),
    "tables": _gathering(PLAIN, 4e-3),
    "report": lambda w: Cost(
        0.5 + w.hints["cells"] * 1e-3, 100 + w.hints["cells"] * 0.03, 0.2 + w.hints["cells"] * 1e-3
    ),
}
