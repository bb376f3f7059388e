"""An outcome made ready for prediction: who has it in each session, what is adjusted for, and its shuffles."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints, Row, Texts
from fcverse.core.seeds import generator
from fcverse.methods.prediction.model import basis, residuals
from fcverse.stats.design import Covariates, Design, codes, is_text
from fcverse.stats.linear import indicators
from fcverse.stats.splits import matched_halves, shuffles

MIN_SUBJECTS = 10
MIN_HALF = 3
BLOCK = 128
"""How many versions of an outcome are predicted at once."""


@dataclass(frozen=True)
class Session:
    """The subjects of one visit, session and task who have the outcome and every covariate."""

    labels: Row
    rows: Ints
    """In the design."""
    subjects: Ints
    """In `Target.subjects`."""
    outcome: Floats
    covariates: Floats
    families: Ints
    first_half: Bools


@dataclass(frozen=True)
class Target:
    name: str
    adjusted_for: list[str]
    subjects: Texts
    sessions: list[Session]
    donors: Ints
    """versions x subjects: whose outcome each subject gets. Version 0 is the real one."""
    left_out: dict[int, str]
    """Why, by row of the design."""

    def versions(self, session: Session) -> Iterator[Floats]:
        """Blocks of versions x subjects. With covariates, it is the residuals that are shuffled (Freedman and Lane)."""
        values = np.full(len(self.subjects), np.nan)
        values[session.subjects] = session.outcome
        if session.covariates.size:
            values[session.subjects] = residuals(session.outcome[None], basis(session.covariates))[0]
        for start in range(0, len(self.donors), BLOCK):
            yield values[self.donors[start : start + BLOCK, session.subjects]]


def split_in_halves(design: Design, outcomes: list[str], seed: int) -> Bools:
    """For each row, whether its subject is in the first half. No outcome takes part in the matching."""
    _, first, subject = np.unique(design.subject, return_index=True, return_inverse=True)
    traits = _matrix(_without(design.covariates, outcomes), len(design))[first]
    known = np.isfinite(traits)
    traits = np.where(known, traits, np.nansum(traits, axis=0) / np.maximum(known.sum(axis=0), 1))
    return matched_halves(traits, _sites(design)[first], _families(design)[first], generator("halves", seed))[subject]


def make_target(
    design: Design, name: str, outcome: Floats, covariates: Covariates, first_half: Bools, permutations: int, seed: int
) -> Target:
    """The design has a row per subject and session. An outcome is never adjusted for itself."""
    covariates = _without(covariates, [name])
    left_out: dict[int, str] = {}
    for variable, column in {name: outcome, **covariates}.items():
        for row in np.flatnonzero(~design.complete({variable: column})).tolist():
            left_out.setdefault(row, f"{variable} is missing")
    matrix, families = _matrix(covariates, len(design)), _families(design)
    subjects, first, subject = np.unique(design.subject, return_index=True, return_inverse=True)

    sessions = []
    for everyone in design.acquisitions():
        rows = everyone[~np.isin(everyone, list(left_out))]
        if reason := _why_not(name, outcome[rows], matrix[rows], first_half[rows]):
            left_out |= dict.fromkeys(rows.tolist(), reason)
            continue
        labels = {key: value for key, value in design.labels(rows[0]).items() if key != "run"}
        sessions.append(
            Session(labels, rows, subject[rows], outcome[rows], matrix[rows], families[rows], first_half[rows])
        )

    # One shuffle serves all sessions, so subjects swap only with those who had the same sessions at the same sites.
    places = np.full((len(sessions) + 1, len(subjects)), -1)
    for place, session in zip(places, sessions, strict=False):
        place[session.subjects] = _sites(design)[session.rows]
    shuffled = shuffles(codes(*places), families[first], permutations, generator("prediction shuffles", seed))
    return Target(name, list(covariates), subjects, sessions, np.vstack([np.arange(len(subjects)), shuffled]), left_out)


def _why_not(name: str, outcome: Floats, covariates: Floats, first_half: Bools) -> str:
    if len(outcome) < MIN_SUBJECTS:
        return f"{len(outcome)} subjects of the session have all values, and {MIN_SUBJECTS} are needed"
    if min(first_half.sum(), (~first_half).sum()) < MIN_HALF:
        return f"the session's families cannot be split with {MIN_HALF} subjects on each side"
    if not residuals(outcome[None], basis(covariates)).any():
        return f"{name} is constant in the session" + ", given the covariates" * bool(covariates.size)
    return ""


def _without(covariates: Covariates, names: list[str]) -> Covariates:
    return {name: column for name, column in covariates.items() if name.casefold() not in map(str.casefold, names)}


def _matrix(covariates: Covariates, n: int) -> Floats:
    columns = (indicators(column) if is_text(column) else column for column in covariates.values())
    return np.column_stack([np.empty((n, 0)), *columns])


def _sites(design: Design) -> Ints:
    return np.zeros(len(design), np.int64) if design.site is None else codes(design.site)


def _families(design: Design) -> Ints:
    return codes(design.subject if design.family is None else design.family)
