"""The effect of a group or trait across the multiverse."""
