"""The `hypothesis:` section of a study."""

from typing import Annotated

from pydantic import Field, field_validator

from fcverse.core.fields import many
from fcverse.core.registry import Options


class HypothesisOptions(Options):
    """The effect of a group or trait on every global metric of every cell."""

    variable: str
    """A column of either table: numbers for a trait, text for groups."""
    contrast: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    """Two groups, such as `[autism, control]`; an effect is the first less the second. Other subjects are left out."""
    covariates: Annotated[list[str], many] | None = None
    """Columns to adjust for; by default the study's `covariates`. Site is always adjusted for."""
    adjust_for_motion: bool = True
    """Also adjust for the study's main measure of motion, if it has one."""
    task: str | None = None
    """The task whose scans are averaged for each subject. By default `rest`, else the one that most subjects have."""
    permutations: int = Field(default=2000, ge=100, le=20_000)
    """Permutations of subjects, the same for every cell."""

    @field_validator("contrast", mode="before")
    @classmethod
    def _numbers_as_text(cls, given: object) -> object:
        return [str(group) if type(group) is int else group for group in given] if isinstance(given, list) else given
