"""Partial correlation with no regularisation."""

from fcverse.methods.connectivity.held_out import held_out_scores, split
from fcverse.methods.connectivity.precision import from_spectrum, partial_correlation
from fcverse.methods.connectivity.scan import Estimate, Scan


def partial(scan: Scan) -> Estimate:
    matrix = partial_correlation(from_spectrum(*split(scan.series).observed_spectrum))
    return Estimate(matrix, held_out_scores(scan.series, lambda sample: from_spectrum(*sample.observed_spectrum)))
