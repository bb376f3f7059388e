"""Compares estimators: agreement of their edges, and system identifiability."""
