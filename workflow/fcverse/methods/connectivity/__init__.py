"""Estimators of functional connectivity (FC)."""
