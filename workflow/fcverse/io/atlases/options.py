"""How a study names an atlas."""

from pathlib import PurePath
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from fcverse.core.registry import Options


class AtlasSource(Options):
    """An atlas, or one part of a joined atlas. Bare text stands for `name`, or for `path` if it has a dot or slash."""

    name: str | None = None
    """A named atlas, such as `schaefer200`, `schaefer200_17networks`, `gordon`, `glasser`, `cabnp`, `brainnetome`,
    `shen` or `aal`."""
    path: list[str] = Field(default=[], max_length=2)
    """A label volume, a .dlabel.nii, one or two .label.gii or .annot files, or a table of sphere centres."""
    labels: str | None = None
    """A table that describes the parcels of `path`: `index`, and any of `name`, `network`, `x`, `y`, `z` and others."""
    radius: float | None = Field(default=None, gt=0, le=50)
    """The radius of the spheres in mm, when `path` is a table of centres."""
    surfaces: list[str] = Field(default=[], max_length=2)
    """Left and right .surf.gii files, from which the centroids of a surface atlas given by `path` are taken."""
    map: int | None = Field(default=None, ge=1)
    """Which map to use, counted from 1, of a file that holds several."""
    form: Literal["surface", "volume"] | None = None
    """Which form of a named atlas to use. By default NIfTI and .mgz volumes get the volume, and others any surface."""
    space: str | None = None
    """The template that `path` lies in, where its name does not say. For a named atlas, the template of the volume to
    use; by default the scans' own, where the atlas is published in it."""
    keep: dict[str, list[str]] = Field(default={})
    """Use only the parcels that have one of these values in each of these columns, as in `{structure: subcortex}`."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        return {"path" if PurePath(given).suffix or PurePath(given).name != given else "name": given}

    @field_validator("path", "surfaces", mode="before")
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("keep", mode="before")
    @classmethod
    def _values_as_text(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        lists = {column: values if isinstance(values, list) else [values] for column, values in given.items()}
        return {column: [str(v) if type(v) is int else v for v in values] for column, values in lists.items()}

    @model_validator(mode="after")
    def _name_or_path(self) -> Self:
        if bool(self.name) == bool(self.path):
            raise ValueError("give an atlas either a name or a path.")
        unused = ("labels", "radius", "surfaces", "map") if self.name else ("form",)
        if given := [key for key in unused if getattr(self, key)]:
            raise ValueError(f"{given[0]} has no meaning for an atlas given by {'name' if self.name else 'path'}.")
        return self
