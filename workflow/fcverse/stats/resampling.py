"""Seeded resamples and permutations of whole subjects. Subjects are in sorted order, so row order does not matter."""

import numpy as np

from fcverse.core.arrays import Floats, Ints
from fcverse.core.seeds import generator
from fcverse.stats.design import Design, codes


def resampling_units(design: Design) -> Ints:
    """A number per subject, shared within a family. A subject without a family stands alone."""
    subjects, first = np.unique(design.subject, return_index=True)
    family = np.full(len(subjects), "") if design.family is None else design.family[first]
    return codes(family, np.where(family == "", subjects, ""))


def bootstrap_weights(design: Design, count: int, seed: int) -> Floats:
    """Resamples x subjects: how often each is drawn. A family is drawn as one."""
    unit = resampling_units(design)
    units = unit.max() + 1
    drawn = generator("bootstrap", seed).integers(units, size=(count, units)) + units * np.arange(count)[:, None]
    return np.bincount(drawn.ravel(), minlength=count * units).reshape(count, units)[:, unit].astype(np.float64)


def subject_permutations(design: Design, count: int, seed: int) -> Ints:
    """Permutations x subjects: the subject that stands in for each, from the same site.

    A subject scanned at several sites swaps only with those who had the same site in each acquisition.
    """
    subject = codes(design.subject)
    visited: list[set[tuple[int, str]]] = [set() for _ in range(subject.max() + 1)]
    if design.site is not None:
        for number, acquisition, site in zip(subject, design.acquisition_codes(), design.site, strict=True):
            visited[number].add((int(acquisition), str(site)))
    sites = [{site for _, site in scans} for scans in visited]
    stratum = codes(np.array([repr(sorted(a if len(a) < 2 else b)) for a, b in zip(sites, visited, strict=True)]))
    shuffled = np.argsort(stratum + generator("permutation", seed).random((count, len(stratum))), axis=1)
    return shuffled[:, np.argsort(np.argsort(stratum, kind="stable"))]


def restricted(permutations: Ints, subjects: Ints) -> Ints:
    """The same permutations among some subjects only, as positions in `subjects`.

    An absent stand-in is replaced by their own stand-in, until one is present. Deleting elements from the cycles
    of a uniform permutation leaves a uniform permutation, and changes as few pairs as possible.
    """
    position = np.full(permutations.shape[1], -1)
    position[subjects] = np.arange(len(subjects))
    donor = permutations[:, subjects]
    row, column = np.nonzero(position[donor] < 0)
    while row.size:
        donor[row, column] = permutations[row, donor[row, column]]
        absent = position[donor[row, column]] < 0
        row, column = row[absent], column[absent]
    return position[donor]


def sample_features(count: int, limit: int, seed: int) -> Ints:
    """All of `count` positions, or a sorted sample of `limit` of them."""
    if count <= limit:
        return np.arange(count)
    return np.sort(generator("features", seed).choice(count, limit, replace=False))
