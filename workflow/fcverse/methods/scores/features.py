"""Work on a scans x features matrix, in which a feature is an edge, a node or a global metric."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints
from fcverse.stats.resampling import sample_features

Blocks = Callable[[], Iterator[Floats]]
"""Each call yields scans x some consecutive features, until all are given."""
Name = TypeVar("Name", bound=Hashable)
BATCH = 2048
"""Features of several metrics that are scored at a time, which bounds the memory."""
RESAMPLED_NODES = 16
"""Nodes that lack values in different scans each need a fit of their own. So they are resampled a set at a time, from
the largest, only until there are this many."""


@dataclass(frozen=True)
class Features(Generic[Name]):
    """Metrics that are scored together: each has `width` features, and values in the same scans."""

    names: Sequence[Name]
    width: int
    blocks: Blocks
    sampled: Ints
    """The features of each metric that resamples and permutations use."""
    sample: Floats
    """Their values, as scans x metrics x sampled features."""
    present: Bools
    """The scans that have any value."""

    def of_sample(self, estimates: Floats) -> Floats:
        """From ... x metrics x width, the estimates of the features whose values `sample` holds."""
        return np.where(np.isfinite(self.sample).any(axis=0), estimates[..., self.sampled], np.nan)

    def each(self, *functions: Callable[[Floats], Floats]) -> list[Floats]:
        """Apply functions from scans x features to ... x features, in one pass. Each gives ... x metrics x width."""
        results: list[Floats] = []
        done = 0
        for block in self.blocks() if functions else ():
            for columns in slices(block.shape[1], len(block)):
                values = np.ascontiguousarray(block[:, columns], dtype=np.float64)
                for number, function in enumerate(functions):
                    found = function(values)
                    if not done:
                        results.append(np.empty((*found.shape[:-1], len(self.names) * self.width)))
                    results[number][..., done : done + values.shape[1]] = found
                done += values.shape[1]
        return [result.reshape(*result.shape[:-1], len(self.names), self.width) for result in results]


def edge_features(name: Name, blocks: Blocks, count: int, limit: int, seed: int) -> Features[Name]:
    """The `count` edges of an FC cell, which are read again for each pass unless they come in one block."""
    sampled, parts, done = sample_features(count, limit, seed), [], 0
    for block in blocks():
        low, high = np.searchsorted(sampled, [done, done + block.shape[1]])
        parts.append(block[:, sampled[low:high] - done])
        done += block.shape[1]
    sample = np.hstack(parts, dtype=np.float64)
    if len(parts) == 1:
        blocks = partial(iter, [block])
    return Features([name], count, blocks, sampled, sample[:, None], _any_known(sample))


def metric_features(values: Mapping[Name, Floats], limit: int, seed: int) -> Iterator[Features[Name]]:
    """From a value per scan, or scans x nodes, for each metric."""
    alike = defaultdict[tuple[int, bytes], list[Name]](list)
    for name, given in values.items():
        known = np.isfinite(given).reshape(len(given), -1)
        alike[known.shape[1], known.any(axis=1).tobytes()].append(name)
    for (width, _), names in alike.items():
        sampled = sample_features(width, limit, seed)
        for start in range(0, len(names), step := max(BATCH // width, 1)):
            batch = names[start : start + step]
            joined = np.column_stack([values[name] for name in batch]).astype(np.float64)
            sample = np.take(joined.reshape(-1, len(batch), width), sampled, axis=2)
            for nodes in sample.transpose(1, 0, 2) if width > RESAMPLED_NODES else ():
                taken = 0
                for _, alike_nodes in by_pattern(nodes):
                    if taken >= RESAMPLED_NODES:
                        nodes[:, alike_nodes] = np.nan
                    taken += nodes[0, alike_nodes].size
            yield Features(batch, width, partial(iter, [joined]), sampled, sample, _any_known(joined))


def _any_known(values: Floats) -> Bools:
    return np.asarray(np.isfinite(values).any(axis=1))


def by_pattern(values: Floats) -> Iterator[tuple[Bools, Ints | slice]]:
    """(scans, features) for each set of features that have values in the same scans, the largest set first."""
    known = np.isfinite(values)
    if (known == known[:, :1]).all():
        yield known[:, 0], slice(None)
        return
    patterns = defaultdict[bytes, list[int]](list)
    for feature, pattern in enumerate(known.T.copy()):
        patterns[pattern.tobytes()].append(feature)
    for features in sorted(patterns.values(), key=len, reverse=True):
        yield known[:, features[0]], np.array(features)


def slices(count: int, height: int) -> Iterator[slice]:
    """Runs of columns so narrow that a matrix of this height stays in the processor's cache."""
    width = max(64, 2**16 // max(height, 1))
    return (slice(start, start + width) for start in range(0, count, width))


def known_mean(values: np.ndarray, axis: int = -1) -> Floats:
    """The mean of the finite values, and NaN where there is none."""
    with np.errstate(invalid="ignore"):
        if values.size and np.isfinite(total := values.sum(axis=axis)).all():
            return np.divide(total, values.shape[axis], dtype=np.float64)
        known = np.isfinite(values)
        return np.where(known, values, 0).sum(axis=axis, dtype=np.float64) / known.sum(axis=axis)


def known_median(values: np.ndarray) -> Floats:
    """Over the last axis, and NaN where no value is known. NaN sorts last."""
    if values.shape[-1] == 1:
        return values[..., 0]
    ordered, width = np.sort(values), values.shape[-1]
    if not np.isnan(ordered[..., -1]).any():
        return (ordered[..., (width - 1) // 2] + ordered[..., width // 2]) / 2
    count = np.count_nonzero(values == values, axis=-1, keepdims=True)
    return (np.take_along_axis(ordered, (count - 1) // 2, -1) + np.take_along_axis(ordered, count // 2, -1))[..., 0] / 2
