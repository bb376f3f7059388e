"""Partial correlation with no regularisation."""

from fcverse.methods.connectivity.held_out import held_out_scores, split
from fcverse.methods.connectivity.precision import invert, partial_correlation
from fcverse.methods.connectivity.scan import Estimate, Scan


def partial(scan: Scan) -> Estimate:
    matrix = partial_correlation(invert(split(scan.series).observed))
    return Estimate(matrix, held_out_scores(scan.series, lambda sample: invert(sample.observed)))
