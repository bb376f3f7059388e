"""Turns the output folders of other tools, and public data sets, into a study."""
