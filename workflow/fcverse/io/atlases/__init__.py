"""Atlases: finding them, reading their labels and describing their parcels."""
