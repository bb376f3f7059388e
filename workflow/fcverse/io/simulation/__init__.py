"""Simulated cohorts with a known truth, for the demo and for tests."""
