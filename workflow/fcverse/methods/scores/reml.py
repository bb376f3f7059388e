"""The kernel of the three-level mixed model: minimises the REML deviance over two variance ratios.

With g1 = subject / residual and g2 = visit / residual variance, a visit of n scans has c = 1 / (1 + g2 n), and
a subject has s = sum of n c over visits. For Z = [covariates, value], with t a visit's column sums, Woodbury's
identity applied twice gives

    Z' V^-1 Z = (products within visits) + sum over visits of (c / n) t t'
                - sum over subjects of g1 / (1 + g1 s) (sum of c t)(sum of c t)'
    log det V = sum over visits of log(1 + g2 n) + sum over subjects of log(1 + g1 s).

The coefficients depend only on the sizes of visits and on a subject's pattern of sizes. So the data are reduced
once to a few small matrices, the parts, and a deviance then costs nothing per scan.

The search runs over u2 = log(1 + g2 x scans per visit) and u1 = log(1 + g1 x scans per subject / exp(u2)). In a
balanced design the deviance is convex in these, and a zero variance is the bound u = 0.
"""

from typing import NamedTuple

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.core.kernels import kernel

STEP = 1e-3
"""Of the central differences. They place the minimum to about a sixth of its square."""
LARGEST = 16.0


class Layout(NamedTuple):
    sizes: Floats
    """The distinct numbers of scans in a visit."""
    patterns: Floats
    """Patterns x sizes: how many visits of each size a subject of that pattern has."""
    parts: Ints
    """Parts x (pattern, size, size) for the subjects' parts. They follow the part within visits and one per size."""
    per_visit: float
    per_subject: float
    has_visits: bool


@kernel()
def fit_all(
    layout: Layout, pattern: Ints, terms: Ints, rows: Floats, values: Floats, weights: Floats, result: Floats
) -> None:
    """Fills `result`, 3 x resamples x features, with the variances of subject, visit and residual.

    A term (subject, part, a, b) adds to its part the product of the a-th and b-th of some sums and deviations of
    scans, which `rows` holds for the covariates and `values` for each feature.
    """
    p, count = rows.shape[1], 1 + len(layout.sizes) + len(layout.parts)
    parts, work = np.empty((count, p + 1, p + 1)), np.empty((p + 1, p + 1))
    people, scratch = np.empty(len(layout.patterns)), np.empty(len(layout.sizes) + len(layout.patterns))
    used = np.empty(p, dtype=np.bool_)
    for resample in range(len(weights)):
        people.fill(0.0)
        parts.fill(0.0)
        used.fill(True)
        df = 0.0
        for subject in range(len(pattern)):
            people[pattern[subject]] += weights[resample, subject]
            for size in range(len(layout.sizes)):
                df += weights[resample, subject] * layout.patterns[pattern[subject], size] * layout.sizes[size]
        for term in range(len(terms)):
            weight, part, a, b = weights[resample, terms[term, 0]], terms[term, 1], terms[term, 2], terms[term, 3]
            for i in range(p):
                for j in range(i + 1):
                    parts[part, i, j] += weight * rows[a, i] * rows[b, j]
        _combine(layout, parts, people, 0.0, 0.0, work, scratch)
        for i in range(p):  # a resample may lack a site or a sex, and with it a column
            used[i] = work[i, i] > 1e-9
            if used[i]:
                df -= 1
                _eliminate(work, i)
        for feature in range(len(values)):
            y = values[feature]
            for part in range(count):
                for j in range(p + 1):
                    parts[part, p, j] = 0.0
            for term in range(len(terms)):
                part, b = terms[term, 1], terms[term, 3]
                left = weights[resample, terms[term, 0]] * y[terms[term, 2]]
                for j in range(p):
                    parts[part, p, j] += left * rows[b, j]
                parts[part, p, p] += left * y[b]
            u1, u2 = _search(layout, parts, people, used, df, work, scratch)
            found = _deviance(layout, parts, people, used, df, u1, u2, work, scratch) < np.inf and df > 0
            error = work[p, p] / df if found else np.nan
            g1, g2 = _ratios(layout, u1, u2)
            result[0, resample, feature] = g1 * error
            result[1, resample, feature] = g2 * error
            result[2, resample, feature] = error


@kernel()
def _ratios(layout: Layout, u1: float, u2: float) -> tuple[float, float]:
    grown = np.exp(u2)
    return (np.exp(u1) - 1) * grown / layout.per_subject, (grown - 1) / layout.per_visit


@kernel()
def _combine(
    layout: Layout, parts: Floats, people: Floats, u1: float, u2: float, work: Floats, scratch: Floats
) -> float:
    """Puts the lower triangle of Z' V^-1 Z in `work`, and returns log det V."""
    g1, g2 = _ratios(layout, u1, u2)
    sizes, logdet = len(layout.sizes), 0.0
    for size in range(sizes):
        scratch[size] = 1 / (1 + g2 * layout.sizes[size])
        visits = 0.0
        for pattern in range(len(people)):
            visits += people[pattern] * layout.patterns[pattern, size]
        logdet -= visits * np.log(scratch[size])
    for pattern in range(len(people)):
        s = 0.0
        for size in range(sizes):
            s += layout.patterns[pattern, size] * layout.sizes[size] * scratch[size]
        scratch[sizes + pattern] = g1 / (1 + g1 * s)
        logdet += people[pattern] * np.log(1 + g1 * s)
    for i in range(len(work)):
        for j in range(i + 1):
            work[i, j] = parts[0, i, j]
    for part in range(1, len(parts)):
        if part <= sizes:
            factor = scratch[part - 1] / layout.sizes[part - 1]
        else:
            k = part - sizes - 1
            factor = -scratch[sizes + layout.parts[k, 0]] * scratch[layout.parts[k, 1]] * scratch[layout.parts[k, 2]]
        for i in range(len(work)):
            for j in range(i + 1):
                work[i, j] += factor * parts[part, i, j]
    return logdet


@kernel()
def _eliminate(work: Floats, pivot: int) -> None:
    inverse = 1 / work[pivot, pivot]
    for i in range(pivot + 1, len(work)):
        factor = work[i, pivot] * inverse
        for j in range(pivot + 1, i + 1):
            work[i, j] -= factor * work[j, pivot]


@kernel()
def _deviance(
    layout: Layout,
    parts: Floats,
    people: Floats,
    used: Bools,
    df: float,
    u1: float,
    u2: float,
    work: Floats,
    scratch: Floats,
) -> float:
    """With the residual variance profiled out. The pivots give det X' V^-1 X, and the last the sum of squares."""
    deviance, p = _combine(layout, parts, people, u1, u2, work, scratch), len(used)
    for i in range(p):
        if used[i]:
            deviance += np.log(work[i, i])
            _eliminate(work, i)
    return deviance + df * np.log(work[p, p]) if work[p, p] > 1e-14 else np.inf


@kernel()
def _search(
    layout: Layout, parts: Floats, people: Floats, used: Bools, df: float, work: Floats, scratch: Floats
) -> tuple[float, float]:
    """Newton's method. A step stops at a bound, and a ratio stays there while the slope or the step points out."""

    def at(u1: float, u2: float) -> float:
        return _deviance(layout, parts, people, used, df, u1, u2, work, scratch)

    u1, u2, h = 1.0, 0.3 if layout.has_visits else 0.0, STEP
    here = at(u1, u2)
    for _ in range(200):
        up1, down1 = at(u1 + h, u2), at(u1 - h, u2)
        g1, h1 = (up1 - down1) / (2 * h), max(abs(up1 + down1 - 2 * here) / h**2, 1e-6)
        g2, h2, mixed = 0.0, 1.0, 0.0
        if layout.has_visits:
            up2, down2 = at(u1, u2 + h), at(u1, u2 - h)
            g2, h2 = (up2 - down2) / (2 * h), max(abs(up2 + down2 - 2 * here) / h**2, 1e-6)
            mixed = (at(u1 + h, u2 + h) - up1 - up2 + here) / h**2
        d1 = d2 = 0.0
        joint = h1 * h2 > mixed**2 and not (_blocked(u1, -g1) or _blocked(u2, -g2))
        if joint:
            d1, d2 = (mixed * g2 - h2 * g1) / (h1 * h2 - mixed**2), (mixed * g1 - h1 * g2) / (h1 * h2 - mixed**2)
        if not joint or _blocked(u1, d1) or _blocked(u2, d2):
            d1, d2 = 0.0 if _blocked(u1, -g1) else -g1 / h1, 0.0 if _blocked(u2, -g2) else -g2 / h2
        length = max(abs(d1), abs(d2))
        if not length > 1e-6:
            break
        share = min(1.0, 2 / length, _room(u1, d1), _room(u2, d2))
        while True:
            v1, v2 = _snapped(u1 + share * d1), _snapped(u2 + share * d2)
            there = at(v1, v2)
            if there <= here + 1e-9 or share * length < 1e-7:
                break
            share /= 2
        if not there <= here + 1e-9:
            break
        u1, u2, here = v1, v2, there
        if length < 1e-4 and share == 1:  # the next step would be about the square of this one
            break
    return u1, u2


@kernel()
def _blocked(u: float, direction: float) -> bool:
    return (u <= 0 and direction < 0) or (u >= LARGEST and direction > 0)


@kernel()
def _room(u: float, step: float) -> float:
    return np.inf if step == 0 else -u / step if step < 0 else (LARGEST - u) / step


@kernel()
def _snapped(u: float) -> float:
    return 0.0 if u < 1e-9 else LARGEST if u > LARGEST - 1e-9 else u
