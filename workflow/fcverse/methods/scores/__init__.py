"""The criteria by which a cell is judged."""
