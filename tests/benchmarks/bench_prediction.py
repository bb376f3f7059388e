"""Leave-one-out prediction with 1,000 permutations, beside a vectorised NumPy refit per fold."""

import tracemalloc

import numpy as np
from scipy import stats

from fcverse.methods.prediction.leave_out import LeaveOut
from harness import Figure, Race, cpu_seconds

SUBJECTS, PARCELS, PERMUTATIONS, THRESHOLD = 207, 268, 1000, 0.01


def cohort():
    """Edges that share 20 factors, so that shuffles too select many at once, and a skewed outcome tied to one."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(20, SUBJECTS))
    count = PARCELS * (PARCELS - 1) // 2
    edges = 0.03 * rng.normal(size=(count, 20)) @ factors + 0.15 * rng.normal(size=(count, SUBJECTS))
    motion = np.exp(0.4 * factors[0] + 0.3 * rng.normal(size=SUBJECTS))
    return edges, np.array([motion, *(rng.permutation(motion) for _ in range(PERMUTATIONS))])


def refit(edges, outcome):
    """The three accuracies. `edges` is subjects x edges."""
    t = stats.t.isf(THRESHOLD / 2, SUBJECTS - 3)
    critical = t / np.sqrt(SUBJECTS - 3 + t**2)
    predicted = np.empty((3, SUBJECTS))
    for test in range(SUBJECTS):
        train = np.arange(SUBJECTS) != test
        x, y = edges[train], outcome[train] - outcome[train].mean()
        x -= x.mean(axis=0)
        r = y @ x / np.sqrt(np.einsum("ij,ij->j", x, x) * (y @ y))
        terms = np.column_stack([np.ones(SUBJECTS), edges[:, r > critical].sum(1), edges[:, r < -critical].sum(1)])
        for model, used in enumerate(([0, 1], [0, 2], [0, 1, 2])):
            predicted[model, test] = terms[test, used] @ np.linalg.lstsq(terms[train][:, used], outcome[train])[0]
    return np.corrcoef(outcome, predicted)[0, 1:]


def run():
    edges, outcomes = cohort()

    def ours():
        folds = LeaveOut(edges, np.empty((SUBJECTS, 0)), np.arange(SUBJECTS), THRESHOLD)
        return np.hstack([folds.predict(block).accuracy() for block in np.array_split(outcomes, 5)])

    seconds = cpu_seconds(ours, 2)
    tracemalloc.start()
    accuracy = ours()
    peak = tracemalloc.get_traced_memory()[1] + edges.nbytes
    tracemalloc.stop()

    by_subject, theirs = edges.T.copy(), []
    peer = cpu_seconds(lambda: theirs.extend(refit(by_subject, outcome) for outcome in outcomes[1:3]), 1)
    np.testing.assert_allclose(accuracy[:, 1:3].T, theirs, atol=1e-9)
    work = f"leave-one-out prediction, {PERMUTATIONS:,} permutations, {SUBJECTS} subjects x {PARCELS} parcels"
    yield Race(work, seconds, "NumPy refit per fold (2 permutations, scaled)", peer / 2 * len(outcomes), 100)
    yield Figure("the same, peak memory of its arrays", peak / 1e9, "GB", 2)
