"""From a covariance to its inverse, and from that to partial correlations."""

import numpy as np
from scipy.linalg import lapack

from fcverse.core.arrays import Floats
from fcverse.core.errors import Infeasible

SINGULAR = 1e-10
"""An eigenvalue under this share of the largest is rounding error, even in series stored as float32."""


def from_spectrum(eigenvalues: Floats, vectors: Floats) -> Floats:
    """The inverse of the covariance that has these eigenvalues and vectors. Raises Infeasible if it is singular."""
    if not is_regular(eigenvalues):
        rank = np.count_nonzero(eigenvalues > SINGULAR * eigenvalues.max())
        raise Infeasible(
            f"the covariance is singular (rank {rank} for {len(eigenvalues)} parcels), as with too few frames, a "
            "narrow band, duplicate parcels or after regressing out the mean of the parcels; use `shrinkage`"
        )
    root = vectors / np.sqrt(eigenvalues)
    return root @ root.T


def is_regular(eigenvalues: Floats) -> bool:
    return bool(eigenvalues.min() > SINGULAR * eigenvalues.max())


def invert(covariance: Floats) -> Floats:
    """Raises Infeasible if the covariance is singular.

    The traces of a matrix and of its inverse bound its condition number, so only doubtful ones need their eigenvalues.
    """
    root, failed = lapack.dpotrf(covariance.T)
    if not failed:
        inverse_root = lapack.dtrtri(root)[0]
        inverse = inverse_root @ inverse_root.T
        if SINGULAR * covariance.trace() * inverse.trace() < 1:
            return inverse
    return from_spectrum(*np.linalg.eigh(covariance))


def partial_correlation(precision: Floats) -> Floats:
    """-P_ij / sqrt(P_ii P_jj). The diagonal means nothing."""
    scale = np.sqrt(np.diag(precision))
    return np.clip(-precision / np.outer(scale, scale), -1, 1)
