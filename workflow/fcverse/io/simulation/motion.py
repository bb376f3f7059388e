"""Simulated head motion: three translations in mm, then three rotations in radians."""

import numpy as np

from fcverse.core.arrays import Floats

HEAD_RADIUS_MM = 50.0


def head_motion(random: np.random.Generator, frames: int, restlessness: float) -> Floats:
    """A random walk with rare jerks. Mean FD is near 0.15 mm times the restlessness, and varies from run to run."""
    size = 0.027 * restlessness * random.lognormal(0, 0.15)
    jerks = np.where(random.random((frames, 1)) < 0.03, 6.0, 1.0)
    steps = size * jerks * random.standard_normal((frames, 6))
    steps[0] = 0
    steps[:, 3:] /= HEAD_RADIUS_MM
    return steps.cumsum(axis=0)


def framewise_displacement(motion: Floats) -> Floats:
    """Power's FD, with NaN for the first frame."""
    steps = np.abs(np.diff(motion, axis=0, prepend=np.nan))
    return steps[:, :3].sum(axis=1) + HEAD_RADIUS_MM * steps[:, 3:].sum(axis=1)


def relative_rms(motion: Floats) -> Floats:
    """Jenkinson's RMS displacement within an 80 mm sphere, for small rotations, with NaN for the first frame."""
    squared = np.diff(motion, axis=0, prepend=np.nan) ** 2
    return np.sqrt(squared[:, :3].sum(axis=1) + 2 / 5 * 80.0**2 * squared[:, 3:].sum(axis=1))
