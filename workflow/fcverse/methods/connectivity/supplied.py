"""The estimator of scans that come as matrices."""

from fcverse.methods.connectivity.scan import Estimate, Scan


def as_supplied(scan: Scan, matrices: str) -> Estimate:
    """The scan holds its matrix in place of series. `matrices` names the estimator that made it."""
    return Estimate(scan.series)
