"""A study's plan in Snakemake's terms. This and the command line are all that know of Snakemake."""
