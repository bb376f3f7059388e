"""The effect of a group or trait on many features."""
