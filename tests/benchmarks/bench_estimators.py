"""The fast estimators beside their peers on a real scan, and their peak memory at 1,000 parcels."""

import subprocess
import sys
from itertools import combinations
from math import comb, log2
from pathlib import Path

import numpy as np
import pycwt
from sklearn.covariance import ShrunkCovariance
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fcverse import estimate_fc
from fcverse.methods.connectivity.scan import CLASSIC_BAND
from fcverse.methods.connectivity.shrinkage import ALPHAS, Shrinkage
from fcverse.methods.connectivity.tuning import FOLDS, tune
from harness import Figure, Race, cpu_seconds, real_series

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
    yield _shrinkage(series)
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


def _memory(name):
    """The whole process's peak, imports included. The parcels of three scans stand side by side."""
    command = [sys.executable, "-c", MEMORY_PROBE, name]
    kilobytes = subprocess.run(command, cwd=Path(__file__).parent, check=True, capture_output=True).stdout
    return Figure(f"{name}, peak memory at 1,000 parcels", int(kilobytes) * 1024 / 1e9, "GB", 2)
