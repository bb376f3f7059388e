"""Global and nodal metrics of one graph."""
