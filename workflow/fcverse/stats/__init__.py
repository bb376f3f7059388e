"""The linear model, and resampling that respects families and sites."""
