"""Errors, seeds, registries and compiling. It imports no other layer."""
