"""Regression with a known error in both variables (Soliman 2026)."""
