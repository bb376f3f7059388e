"""From an FC matrix to a graph and its metrics."""
