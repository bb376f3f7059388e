from fcverse.app.snake.rules import Rules

parts = Rules(study)
result, log = parts.result, parts.log

# A wildcard for each axis that the study uses. With no optional axis, they are:
CLEANED = parts.axes(before_axis="estimator")  # {parcellation}/{denoise}/{band}
ESTIMATED = parts.axes(through_axis="estimator")  # ... /{estimator}
FC = parts.axes(before_axis="transform")  # the same: all the axes of an FC cell
GRAPH = parts.axes(through_axis="metric")  # ... /{transform}/{filter}/{weighting}/{metric}

# The results that hold a connectivity matrix for each scan, any of which can feed an FC cell.
MATRICES = [f"fc/{ESTIMATED}", f"harmonised/{FC}"]


def reads(*patterns):
    """In a cell that is harmonised, the harmonised matrices stand in for the estimated ones."""
    return parts.reads(*patterns, *[f"harmonised/{FC}"] * (f"fc/{ESTIMATED}" in patterns))
