"""What an adjusted score is given, so that it measures how people differ and not how their scans came about."""

import numpy as np

from fcverse.core.arrays import Texts
from fcverse.stats.curves import is_continuous, square
from fcverse.stats.design import Covariates, Design, codes
from fcverse.stats.linear import covariate_matrix

OCCASION = "the occasion"
LENGTH = "degrees of freedom"
MOTION = "head motion"
SQUARED = " squared"
SUBJECTS_PER_TERM = 5
"""A sample with fewer cannot afford the squares of its covariates."""


def motion_terms(design: Design) -> Covariates:
    """With its square, since an artifact seldom grows in proportion. Empty without a measure of motion."""
    if not design.motion:
        return {}
    main = next(iter(design.motion.values()))
    return {MOTION: main, MOTION + SQUARED: main**2}


def length_term(design: Design, task: str, tolerance: float) -> Covariates:
    unequal = design.take(design.task == task).length_covariate(tolerance)
    return {LENGTH: 1 / design.dof} if unequal else {}


def design_terms(design: Design, task: str, tolerance: float) -> Covariates:
    """The study's covariates, the scans' length and the occasion.

    Without the covariates, children mixed with adults are told apart by age alone. Without the occasion, a change
    between visits that everyone shares counts as error, and a noisy pipeline that misses it looks more reliable.
    """
    terms = design.covariates | _squares(design) | length_term(design, task, tolerance)
    return terms | {OCCASION: _occasions(design, task)}


def without_squares(names: list[str]) -> list[str]:
    """The terms as a short sentence names them."""
    return [name for name in names if name.removesuffix(SQUARED) == name or name.removesuffix(SQUARED) not in names]


def _squares(design: Design) -> Covariates:
    squares: Covariates = {
        name + SQUARED: square(column) for name, column in design.covariates.items() if is_continuous(column)
    }
    terms = design.covariates | design.site_covariate() | motion_terms(design) | squares
    count = 1 + covariate_matrix(terms, np.arange(len(design))).shape[1]
    return squares if len(np.unique(design.subject)) >= SUBJECTS_PER_TERM * count else {}


def _occasions(design: Design, task: str) -> Texts:
    """Each scan's acquisition. Where subjects do not share their labels, as with dates, its place among their scans."""
    in_task = design.task == task
    acquisition, subject = design.acquisition_codes(), codes(design.subject)
    most_scans = np.bincount(subject[in_task]).max(initial=0)
    if len(np.unique(acquisition[in_task])) <= max(most_scans, in_task.sum() / SUBJECTS_PER_TERM / 2):
        return np.where(in_task, acquisition, acquisition[in_task.argmax()]).astype(str)
    order = np.lexsort((acquisition, ~in_task, subject))
    place = np.empty(len(design), dtype=np.int64)
    place[order] = np.arange(len(design)) - np.searchsorted(subject[order], subject[order])
    return np.where(in_task, place, 0).astype(str)
