"""The test of a hypothesis on every edge, beside nilearn's max-T and bctpy's network-based statistic."""

import contextlib
import io
import tracemalloc

import bct
import numpy as np
import pandas as pd
from nilearn.mass_univariate import permuted_ols

from fcverse import fit_effect
from harness import Figure, Race, cpu_seconds

SUBJECTS, PARCELS, SITES, DRAWS, THRESHOLD = 1000, 400, 20, 1000, 3.1
WORK = f"{SUBJECTS:,} subjects x {PARCELS * (PARCELS - 1) // 2:,} edges x {DRAWS:,} draws"


def cohort():
    rng = np.random.default_rng(0)
    scans = pd.DataFrame({"subject": range(SUBJECTS), "group": np.tile(["a", "b"], SUBJECTS // 2)})
    scans = scans.assign(age=rng.uniform(8, 60, SUBJECTS), sex=rng.integers(2, size=SUBJECTS))
    scans = scans.assign(site=rng.integers(SITES, size=SUBJECTS), mean_fd=rng.lognormal(-2, 0.4, SUBJECTS))
    return scans, rng.standard_normal((SUBJECTS, PARCELS * (PARCELS - 1) // 2))


def scaled(peer, few, more):
    """A peer's time for all draws. Each draw costs it the same, so two short runs give its start and its rate."""
    peer(few)
    short, long = (cpu_seconds(lambda count=count: peer(count), 1) for count in (few, more))
    return short + (long - short) / (more - few) * (DRAWS - few)


def run():
    scans, edges = cohort()
    plain, tested = scans[["subject", "group"]], 1.0 * (scans[["group"]] == "a").to_numpy()
    nuisance = np.column_stack([scans[["age", "sex", "mean_fd"]], scans.mean_fd**2, np.eye(SITES)[scans.site, 1:]])
    fit_effect(edges[:, :3], plain, "group", permutations=100, nbs_threshold=THRESHOLD)

    for name, table, covariates, confounds in (
        (f"with age, sex, motion and {SITES} sites", scans, ["age", "sex"], nuisance),
        ("with no covariates", plain, [], None),
    ):
        ours = cpu_seconds(lambda: fit_effect(edges, table, "group", None, covariates, DRAWS), 1)  # noqa: B023
        theirs = scaled(lambda count: permuted_ols(tested, edges, confounds, n_perm=count, verbose=0), 2, 102)  # noqa: B023
        yield Race(f"robust max-T, {WORK}, {name}", ours, "nilearn permuted_ols (102 draws, scaled)", theirs, 1)

    tracemalloc.start()
    ours = cpu_seconds(lambda: fit_effect(edges, plain, "group", permutations=DRAWS, nbs_threshold=THRESHOLD), 1)
    peak = tracemalloc.get_traced_memory()[1] + edges.nbytes
    tracemalloc.stop()
    matrices, (rows, columns) = np.zeros((PARCELS, PARCELS, SUBJECTS)), np.triu_indices(PARCELS, 1)
    matrices[rows, columns] = matrices[columns, rows] = edges.T
    with contextlib.redirect_stdout(io.StringIO()):
        theirs = scaled(lambda count: bct.nbs_bct(matrices[..., ::2], matrices[..., 1::2], THRESHOLD, count), 1, 3)
    yield Race(f"NBS with max-T, {WORK}", ours, "bctpy nbs_bct (3 draws, scaled)", theirs, 100)
    yield Figure("the same, peak memory of its arrays, the edges included", peak / 1e9, "GB", 2)
