"""The fast estimators beside their peers on a real scan, and their peak memory at 1,000 parcels."""

import subprocess
import sys
import warnings
from functools import partial
from itertools import combinations
from math import comb, log2
from pathlib import Path

import dcor
import numpy as np
import pingouin
import pycwt
from sklearn.covariance import ShrunkCovariance, graphical_lasso
from sklearn.decomposition import FactorAnalysis
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fcverse import estimate_fc
from fcverse.methods.connectivity.correlation import correlation
from fcverse.methods.connectivity.factor import factor_covariance
from fcverse.methods.connectivity.graphical_lasso import sparse_precision
from fcverse.methods.connectivity.scan import CLASSIC_BAND
from fcverse.methods.connectivity.shrinkage import ALPHAS, Shrinkage
from fcverse.methods.connectivity.tuning import FOLDS, tune
from harness import Figure, Race, cpu_seconds, real_series
from released import against_release

sys.path.append(str(Path(__file__).parents[1]))
from plain import estimators as plain

TR = 0.72
MEMORY_PROBE = """
import sys, numpy, fcverse
from harness import real_series
series = numpy.hstack([real_series(index) for index in range(3)])[:, :1000]
fcverse.estimate_fc(series, sys.argv[1], tr=0.72)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def run():
    series = real_series()
    yield from _welch(series)
    yield _mi_time(series)
    yield from _wavelet(series)
    yield _distance_correlation(series)
    yield _shrinkage(series)
    yield from _iterative(series)
    yield from _against_release(series)
    if sys.platform == "linux":
        yield from map(_memory, ("coherence", "mi_frequency", "mi_time", "wavelet_coherence", "shrinkage"))


def _ours(series, name, repeats=3):
    return cpu_seconds(lambda: estimate_fc(series, name, tr=TR), repeats)


def _welch(series):
    """A row holds one parcel against all later ones, so the middle row is the mean row."""
    rows = np.ascontiguousarray(series.T)
    middle = len(rows) // 2
    for name, goal in (("coherence", 1000), ("mi_frequency", 200)):
        peer = getattr(plain, name)
        row = cpu_seconds(lambda peer=peer: peer(rows[middle - 1], rows[middle:], TR, CLASSIC_BAND))
        peer_name = "SciPy, a row at a time (middle row, scaled)"
        yield Race(f"{name}, 360 parcels", _ours(series, name), peer_name, row * (len(rows) - 1), goal)


def _mi_time(series):
    """The peer is timed on series that are already binned, and without the two entropies."""
    counts = [plain.bin_count(column) for column in series.T[::18]]
    pairs = [
        [np.digitize(x, plain.bin_edges(x, (counts[i] + counts[j] + 1) // 2)[1:-1]) for x in series.T[::18][[i, j]]]
        for i, j in combinations(range(len(counts)), 2)
    ]
    theirs = cpu_seconds(lambda: [mutual_info_score(*pair) for pair in pairs]) / len(pairs) * comb(series.shape[1], 2)
    return Race(
        "mi_time, 360 parcels", _ours(series, "mi_time"), f"scikit-learn ({len(pairs)} pairs, scaled)", theirs, 1000
    )


def _wavelet(series):
    """pycwt's window across scales is wider than Grinsted's, so the error is against the plain version."""
    some = series[:, ::60]
    pairs = list(combinations(some.T, 2))
    scales = {"dj": 1 / 12, "s0": 2 * TR, "J": round(12 * log2(0.17 * len(series)))}
    theirs = cpu_seconds(lambda: [pycwt.wct(x, y, TR, sig=False, **scales) for x, y in pairs], 2)
    yield Race(
        "wavelet_coherence, 360 parcels",
        _ours(series, "wavelet_coherence", 2),
        f"pycwt ({len(pairs)} pairs, scaled)",
        theirs / len(pairs) * comb(series.shape[1], 2),
        1000,
    )
    exact = plain.all_pairs(plain.wavelet_coherence, some, TR, CLASSIC_BAND)
    error = np.abs(estimate_fc(series, "wavelet_coherence", tr=TR)[::60, ::60] - exact).max()
    yield Figure(f"wavelet_coherence, largest error in {len(pairs)} pairs", error, "", 0.001)


def _shrinkage(series):
    some = ALPHAS[2::5]
    pipeline = make_pipeline(StandardScaler(), ShrunkCovariance())
    search = GridSearchCV(pipeline, {"shrunkcovariance__shrinkage": some}, cv=KFold(FOLDS), refit=False)
    return Race(
        "tuning shrinkage, 360 parcels",
        cpu_seconds(lambda: tune(Shrinkage(), series, None)),
        f"scikit-learn's grid search ({len(some)} of {len(ALPHAS)} values, scaled)",
        cpu_seconds(lambda: search.fit(series), 1) * len(ALPHAS) / len(some),
        10,
    )


def _distance_correlation(series):
    pairs = list(combinations(np.ascontiguousarray(series.T[::72]), 2))
    ways = {f"dcor ({way}": partial(dcor.distance_correlation, method=way) for way in ("avl", "mergesort")}
    ways["pingouin (no test"] = partial(pingouin.distance_corr, n_boot=None)
    each, peer = min(
        (cpu_seconds(lambda way=way: [way(*pair) for pair in pairs], 2), name) for name, way in ways.items()
    )
    found = estimate_fc(series[:, ::72], "distance_correlation")[np.triu_indices(5, 1)]
    np.testing.assert_allclose(found, [dcor.distance_correlation(*pair) for pair in pairs], rtol=1e-9)
    theirs, ours = each / len(pairs) * comb(series.shape[1], 2), _ours(series, "distance_correlation", 2)
    return Race("distance_correlation, 360 parcels", ours, f"{peer}; {len(pairs)} pairs, scaled)", theirs, 20)


def _iterative(series):
    """One fit, near the value that tuning chooses. scikit-learn's defaults stop elsewhere, so both ways are timed."""
    warnings.simplefilter("ignore")
    scores = (series - series.mean(axis=0)) / series.std(axis=0)
    work, found = "factor, 40 factors, 360 parcels", factor_covariance(correlation(series), len(series), 40)
    ours = cpu_seconds(lambda: factor_covariance(correlation(series), len(series), 40), 5)
    for solver, goal in (("lapack", 10), ("randomized", None)):
        model = FactorAnalysis(40, svd_method=solver)
        theirs = cpu_seconds(partial(model.fit, scores), 2)
        off = np.abs(model.get_covariance() - found).max()
        yield Race(work, ours, f"scikit-learn, {solver} (differs by {off:.0e})", theirs, goal)
    matrix, work = correlation(series), "graphical_lasso, alpha 0.04, 360 parcels"
    ours, found = cpu_seconds(lambda: sparse_precision(matrix, 0.04), 5), [sparse_precision(matrix, 0.04)]
    for name, options in (("enet_tol=1e-7", {"enet_tol": 1e-7}), ("defaults", {})):
        theirs = cpu_seconds(lambda options=options: found.append(graphical_lasso(matrix, 0.04, **options)[1]), 1)
        yield Race(
            work, ours, f"scikit-learn, {name} (differs by {np.abs(found[-1] - found[0]).max():.0e})", theirs, 10
        )


def _against_release(series):
    call = "[fcverse.estimate_fc(x, 'shrinkage') for _ in range({})]"
    sizes = ((400, 60, 20), (1195, 119, 5), (1195, 360, 1))
    title = "shrinkage, tuned and scored, {} scans of {:,} frames x {} parcels"
    return against_release([(title.format(k, t, n), series[:t, :n], call.format(k), 3) for t, n, k in sizes])


def _memory(name):
    """The whole process's peak, imports included. The parcels of three scans stand side by side."""
    command = [sys.executable, "-c", MEMORY_PROBE, name]
    kilobytes = subprocess.run(command, cwd=Path(__file__).parent, check=True, capture_output=True).stdout
    return Figure(f"{name}, peak memory at 1,000 parcels", int(kilobytes) * 1024 / 1e9, "GB", 2)
