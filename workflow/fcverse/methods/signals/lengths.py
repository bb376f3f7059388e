"""The levels of the `length` axis."""

import math

from pydantic import Field

from fcverse.core.registry import Entry, Level, Options, Registry


class Minutes(Options):
    minutes: float = Field(gt=0, le=600)
    """The minutes of kept frames to use. A scan with fewer leaves the pipeline."""


LENGTHS: Registry[Entry] = Registry(
    "length",
    [
        Entry("full", "The whole scan"),
        Entry(
            "min",
            "The first minutes, cut before filtering and regression, as in `5min`",
            options=Minutes,
            number="minutes",
            number_first=True,
        ),
    ],
)


def minutes_of(length: Level[Entry]) -> float:
    """The whole scan counts as longer than any."""
    return length.options.get("minutes", math.inf)
