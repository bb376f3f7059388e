"""From scans to subjects, so that nobody counts twice."""

from collections.abc import Iterable, Sequence

import numpy as np

from fcverse.core.arrays import Floats


class Subjects:
    """The subjects of some scans, sorted by name."""

    def __init__(self, of_scan: Sequence[str]) -> None:
        names, self._subject, self.n_scans = np.unique(of_scan, return_inverse=True, return_counts=True)
        self.names: list[str] = names.tolist()

    def means(self, values: Floats) -> Floats:
        """Scans x anything to subjects x the same."""
        ordered = values[np.argsort(self._subject, kind="stable")]
        sums = np.add.reduceat(ordered, np.cumsum(self.n_scans) - self.n_scans)
        return (sums.T / self.n_scans).T

    def population(self, blocks: Iterable[Floats]) -> Floats:
        """From blocks of scans x edges, each edge's median over the subjects' means."""
        return np.concatenate([np.median(self.means(block), axis=0) for block in blocks])


def spread(values: Floats) -> Floats:
    """The SD over the first axis; NaN for one subject."""
    return values.std(axis=0, ddof=1) if len(values) > 1 else np.full(values.shape[1:], np.nan)
