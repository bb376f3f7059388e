"""Models that predict an outcome from edges, and their validation."""
