"""The `grid:` and `levels:` sections of a study."""

from typing import Annotated

from pydantic import ConfigDict, Field

from fcverse.core.fields import Name, many
from fcverse.core.registry import Options


class Grid(Options):
    parcellation: Annotated[list[Name], many] = []
    """Names from `parcellations`; by default all."""
    denoise: Annotated[list[Name], many] = []
    """Strategies, or values of the scan table's `denoise` column; by default those values, or else `none`."""
    band: Annotated[list[Name], many] = Field(default=["none"], min_length=1)
    """Frequency bands."""
    estimator: Annotated[list[Name], many] = Field(default=["pearson"], min_length=1)
    """Estimators of connectivity."""
    transform: Annotated[list[Name], many] = []
    """From connectivity to edge weight; `pos` if only filters are given."""
    filter: Annotated[list[Name], many] = []
    """Edge filters. Without any, only the FC matrices are scored."""
    weighting: Annotated[list[Name], many] = []
    """How the kept edges are weighted; by default `weighted`."""
    metric: Annotated[list[Name], many] = []
    """Metrics, or the sets `global` and `nodal`; by default `global`."""


class Definition(Options):
    model_config = ConfigDict(extra="allow")

    base: str
    """The built-in level to start from. The other keys are its options."""


class Strategy(Definition):
    variant: str = ""
    """Apply it to the scans with this value in the scan table's `denoise` column, such as HCP's `hp2000_clean`."""


class Levels(Options):
    denoise: dict[Name, Strategy] = {}
    """Your own strategies, such as `short: {base: gsr, keep_frames: 150}`."""
    band: dict[Name, Definition] = {}
    """Your own bands, such as `narrow: {base: classic, low: 0.01, high: 0.027}`."""
    estimator: dict[Name, Definition] = {}
    """Your own estimators, such as `pearson_z: {base: pearson, fisher: true}`."""
    filter: dict[Name, Definition] = {}
    """Your own filters, such as `sparse: {base: prop5}`."""
