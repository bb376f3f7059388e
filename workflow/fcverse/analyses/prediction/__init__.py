"""Connectome-based prediction of motion or of a trait (Tomasi and Volkow 2023)."""
