"""Ranks cells by their scores, with the doubt that resampling subjects leaves."""
