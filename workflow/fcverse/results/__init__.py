"""A study's tables, and the way to read its results back."""
