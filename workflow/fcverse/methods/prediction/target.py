"""An outcome made ready for prediction: who has it in each session, what is adjusted for, and its null versions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fcverse.core.arrays import Bools, Floats, Ints, Texts
from fcverse.core.seeds import generator
from fcverse.stats.correlation import ranks
from fcverse.stats.design import Covariates, Design, is_text
from fcverse.stats.linear import NEGLIGIBLE, covariate_matrix, leverage, matrix_basis, row_residuals
from fcverse.stats.permutations import sign_flips
from fcverse.stats.splits import family_codes, halves

MIN_SUBJECTS = 10
MIN_GROUP = 5
MIN_HALF = 3


@dataclass(frozen=True)
class Outcome:
    """A number per row of the design, NaN where it is missing."""

    name: str
    values: Floats
    group: str = ""
    """Where the outcome is a category: the level that has the value 1. The others have 0."""
    other_group: str = ""
    """The level that has the value 0, if there is just one."""


@dataclass(frozen=True)
class HalvesAndFlips:
    """What is left to chance, with a column per row of the design."""

    first_half: Bools
    """Splits x rows."""
    subject: Ints
    """Each row's column of `flips`."""
    flips: Floats
    """Versions x subjects. The first version is the real one."""


@dataclass(frozen=True)
class Session:
    """The subjects of one visit, session and task who have the outcome and every covariate."""

    acquisition: int
    """Its place among the design's acquisitions."""
    columns: Ints
    """The subjects' places among the rows of that acquisition."""
    rows: Ints
    """Their rows in the design."""
    outcome: Floats
    covariates: Floats
    families: Ints
    first_half: Bools
    """Splits x subjects."""
    flips: Floats
    """Versions x subjects."""
    expected: Floats
    """What site and covariates predict. Every version keeps it."""
    deviations: Floats
    """The rest, enlarged by as much as fitting has shrunk it. Each null version flips its signs."""

    def versions(self, block: slice) -> Floats:
        """Versions x subjects.

        Flipping signs leaves each subject the size of their own deviation, so the test holds when a small group has
        noisier edges than a large one. Swapping outcomes between subjects does not.
        """
        values = self.expected + self.flips[block] * self.deviations
        if not block.start:
            values[0] = self.outcome
        return values


@dataclass(frozen=True)
class Target:
    outcome: Outcome
    adjusted_for: list[str]
    sessions: list[Session]
    n_versions: int
    left_out: dict[int, str]
    """Why, by row of the design."""

    def blocks(self, size: int) -> Iterator[slice]:
        """Runs of versions to predict at once."""
        return (slice(start, min(start + size, self.n_versions)) for start in range(0, self.n_versions, size))

    def real(self) -> "Target":
        """Without the null versions."""
        return replace(self, n_versions=1)


def outcomes_of(name: str, column: Floats | Texts) -> list[Outcome]:
    """A number is one outcome. Two groups, or a number with two values, are one; more groups are one each."""
    known = column != "" if is_text(column) else np.isfinite(column)
    levels = np.unique(column[known]).tolist()
    if not is_text(column) and len(levels) != 2:
        return [Outcome(name, column.astype(np.float64))]
    labels = [level if isinstance(level, str) else f"{level:g}" for level in levels]
    members = [np.where(known, column == level, np.nan) for level in levels]
    if len(levels) == 2:
        return [Outcome(name, members[1], labels[1], labels[0])]
    found = [Outcome(name, values, label) for values, label in zip(members, labels, strict=True)]
    return found or [Outcome(name, np.full(len(column), np.nan))]


def draw(
    cohort: Design, subjects: Texts, outcomes: Iterable[str], splits: int, count: int, seed: int
) -> HalvesAndFlips:
    """Draws for a whole cohort, given for these of its subjects, so that cells which kept other scans share them.

    The halves are not matched on an outcome, since they would then suit the real version better than the others.
    """
    names, first = np.unique(cohort.subject, return_index=True)
    subject = np.searchsorted(names, subjects)
    first_half = halves(replace(cohort, covariates=without(cohort.covariates, outcomes)), splits, seed)
    flips = sign_flips(family_codes(cohort)[first], count, generator("prediction", seed))
    return HalvesAndFlips(first_half[:, first[subject]], subject, flips.astype(np.int8))


def make_target(
    design: Design, outcome: Outcome, covariates: Covariates, motion: Covariates, draws: HalvesAndFlips
) -> Target:
    """The design has a row per subject and session. An outcome is never adjusted for itself.

    Each measure in `motion` is adjusted for along a curve. The null versions keep the differences between sites even
    where site is not adjusted for.
    """
    covariates = without(covariates, [outcome.name, *motion]) | motion
    left_out: dict[int, str] = {}
    for variable, column in {outcome.name: outcome.values, **covariates}.items():
        for row in np.flatnonzero(~design.complete({variable: column})).tolist():
            left_out.setdefault(row, f"{variable} is missing")
    everyone, families = np.arange(len(design)), family_codes(design)
    terms = np.column_stack([covariate_matrix(covariates, everyone), *map(_bent, motion.values())])
    sites = covariate_matrix(without(design.site_covariate(), [outcome.name]), everyone)

    sessions = []
    for acquisition, present in enumerate(design.acquisitions()):
        columns = np.flatnonzero(~np.isin(present, list(left_out)))
        rows = present[columns]
        values, first_half = outcome.values[rows], draws.first_half[:, rows]
        if not (reason := _too_few(outcome, values, first_half)):
            basis = matrix_basis(np.column_stack([terms[rows], sites[rows]]))
            left = row_residuals(values[None], basis)[0]
            if not left.any():
                given = " once site and covariates are taken out" if np.ptp(values) else ""
                reason = f"{outcome.name} is constant in the session{given}"
        if reason:
            left_out |= dict.fromkeys(rows.tolist(), reason)
            continue
        deviations = left / np.sqrt(np.maximum(1 - leverage(basis), NEGLIGIBLE))
        null = draws.flips[:, draws.subject[rows]], values - left, deviations
        sessions.append(Session(acquisition, columns, rows, values, terms[rows], families[rows], first_half, *null))
    return Target(outcome, list(covariates), sessions, len(draws.flips), left_out)


def without(covariates: Covariates, names: Iterable[str]) -> Covariates:
    unwanted = set(map(str.casefold, names))
    return {name: column for name, column in covariates.items() if name.casefold() not in unwanted}


def can_train(first_half: Bools) -> Bools:
    """For each split, whether both halves are large enough."""
    return np.minimum(first_half.sum(axis=-1), (~first_half).sum(axis=-1)) >= MIN_HALF


def _bent(motion: Floats | Texts) -> Floats:
    """The second term of a curve: the logarithm or, for a measure that reaches 0, the rank.

    Motion is skewed, and what a straight line leaves of it is enough to predict a trait. A square would bend too,
    but goes far astray for a held-out subject who moved more than any in training.
    """
    values = motion.astype(np.float64)
    return ranks(values) if (values <= 0).any() else np.log(values)


def _too_few(outcome: Outcome, values: Floats, first_half: Bools) -> str:
    if len(values) < MIN_SUBJECTS:
        return f"{len(values)} subjects of the session have all values, and {MIN_SUBJECTS} are needed"
    if outcome.group and (fewer := int(min(values.sum(), len(values) - values.sum()))) < MIN_GROUP:
        return f"one group has {fewer} subjects in the session, and {MIN_GROUP} are needed"
    if not can_train(first_half).any():
        return f"the session's families cannot be split with {MIN_HALF} subjects on each side"
    return ""
