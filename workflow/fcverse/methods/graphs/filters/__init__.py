"""Filters: each chooses the edges of a graph, as a mask over the pairs of `numpy.triu_indices(n, 1)`."""
