"""The names of the axes, and a cell's place on them."""

from collections.abc import Container

from fcverse.study.levels import Axis, Grid

DECLARED = {
    name: next(one for one in field.metadata if isinstance(one, Axis)) for name, field in Grid.model_fields.items()
}
AXES = tuple(DECLARED)
"""Every axis, the optional ones too."""

Place = dict[str, str]
"""Levels by axis, in the order of the axes: for the leading ones, or for all that the study uses."""


def axes_among(columns: Container[str]) -> list[str]:
    """The axes that a table of a study has, given its columns or one of its places."""
    return [axis for axis, declared in DECLARED.items() if not declared.optional or axis in columns]


def before(place: Place, axis: str) -> Place:
    return {name: place[name] for name in AXES[: AXES.index(axis)] if name in place}


def through(place: Place, axis: str) -> Place:
    return {name: place[name] for name in AXES[: AXES.index(axis) + 1] if name in place}


def cell_id(place: Place) -> str:
    return "/".join(place[axis] for axis in AXES if axis in place)
