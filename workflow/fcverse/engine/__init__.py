"""Keys, result files and bundles. It knows no neuroscience."""
