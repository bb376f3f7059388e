"""The `scan_time:` section of a study."""

from typing import Annotated

from pydantic import Field

from fcverse.core.fields import many
from fcverse.core.registry import Options


class ScanTimeOptions(Options):
    minutes: Annotated[list[Annotated[float, Field(gt=0, le=600)]], many] = Field(default=[10, 15, 30], max_length=20)
    """The lengths of a session to foretell, beside those of the grid."""
    sessions: Annotated[list[Annotated[int, Field(ge=1, le=100)]], many] = Field(default=[1, 2], max_length=10)
    """The numbers of sessions whose mean is foretold."""
    target_icc: float = Field(default=0.6, gt=0, lt=1)
    """The answer says what reaching this would take."""
    correlation: float = Field(default=0.3, ge=0.01, lt=1)
    """A true correlation with a trait. The answer says how many subjects would detect it."""
    power: float = Field(default=0.8, ge=0.5, le=0.999)
    """The chance of detecting it, at a two-sided 5%."""
