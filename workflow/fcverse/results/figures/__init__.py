"""Every figure, defined once for the report, `study.plot` and the export."""

from fcverse.core.errors import InputError, suggest
from fcverse.results.figures import analyses, brain, choosing, confound, hypothesis, motion, reliability
from fcverse.results.figures.figure import Figure

_MODULES = (hypothesis, analyses, confound, choosing, reliability, motion, brain)
FIGURES = {figure.name: figure for module in _MODULES for figure in module.FIGURES}


def named(name: str) -> Figure:
    if name not in FIGURES:
        raise InputError(f"There is no figure {name!r}. {suggest(name, FIGURES)}")
    return FIGURES[name]
