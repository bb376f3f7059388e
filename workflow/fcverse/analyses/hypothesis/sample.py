"""From scans to the rows of a model. Every design is a linear map from the one to the other.

Scans are first averaged into occasions. Between subjects, an occasion is a subject, and is a row. For a change, a row
is the later occasion less the earlier. Within subjects, the m occasions of a subject become m - 1 orthonormal
differences, which is centring without the row that centring makes redundant.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import helmert

from fcverse.analyses.hypothesis.question import Question, family_labels, known
from fcverse.core.arrays import Bools, Floats, Ints, Texts
from fcverse.core.errors import Infeasible
from fcverse.methods.effects.robust import RobustModel
from fcverse.stats.design import Covariates, codes, is_text
from fcverse.stats.linear import covariate_basis, orthonormal
from fcverse.study.frames import column, labels

MIN_GROUP = 3
OTHER_GROUP = "is in another group"


@dataclass(frozen=True)
class Headcount:
    """Who was tested."""

    subjects: int
    groups: dict[str, int]
    """The subjects with each value, for groups and for a trait with two values."""
    sites: int
    families: int
    sessions: list[str]
    averaged: bool
    """Some row rests on the mean of several scans."""
    left_out: dict[str, int]
    """Subjects, by reason."""


def reasons_to_leave_out(question: Question, scans: pd.DataFrame) -> Texts:
    """For each scan, why it cannot be used. "" for one that is, and for the other sessions of a subject who is."""
    subject, chosen, time = codes(labels(scans, "subject")), question.chosen(scans), labels(scans, question.time)
    reasons = np.full(len(scans), "", object)

    def anywhere(rows: Bools) -> Bools:
        return np.isin(subject, subject[rows & chosen & (reasons == "")])

    def mark(rows: Bools, reason: str) -> None:
        reasons[rows & (reasons == "")] = reason

    wanted = f"session {' or '.join(question.sessions)}" if question.sessions else f"task {question.task}"
    mark(~anywhere(chosen), f"has no scan of {wanted}")
    for name in filter(
        None, (question.variable, *question.roles.covariates, question.roles.motion, question.roles.site)
    ):
        has = known(column(scans, name))
        one_serves = question.design == "change" and name not in question.varying
        mark(chosen & ~(anywhere(has) if one_serves else has), f"lacks {name}")
        if name == question.variable and question.groups:
            ours = np.isin(labels(scans, name), question.groups)
            mark(chosen & ~(anywhere(ours) if one_serves else ours), OTHER_GROUP)
    if question.design == "change":
        for session in question.sessions:
            mark(chosen & ~anywhere(time == session), f"has no usable scan of session {session}")
    if question.design == "within":
        used = chosen & (reasons == "")
        pairs = np.unique(np.column_stack([subject, _occasions(question, scans)])[used], axis=0)
        mark(
            chosen & (np.bincount(pairs[:, 0], minlength=len(scans))[subject] < 2), "has no second scan to compare with"
        )
    return reasons.astype(str)


class EffectSample:
    """The rows that a question has in these scans. Raises Infeasible."""

    def __init__(self, question: Question, scans: pd.DataFrame) -> None:
        self.question, roles = question, question.roles
        if scans.empty:
            raise Infeasible("no scan has a value")
        reasons = reasons_to_leave_out(question, scans)
        self.used = np.flatnonzero(question.chosen(scans) & (reasons == ""))
        if not len(self.used):
            raise Infeasible(f"no subject can be used; for example, one {next(filter(None, reasons), 'has no scan')}")
        own = scans.iloc[self.used]
        self._occasion = codes(_occasions(question, own))
        size = np.bincount(self._occasion)
        self._mean = sparse.csr_array((1 / size[self._occasion], (self._occasion, np.arange(len(own)))))
        first = np.unique(self._occasion, return_index=True)[1]
        self._subject = codes(labels(own, "subject"))[first]
        self._to_rows = self._row_map()
        self._from_scans = self._to_rows @ self._mean
        self.families: Texts = family_labels(own, roles)[first][self._to_rows.indices[self._to_rows.indptr[:-1]]]
        """Of each row."""

        self._tested = self._term(labels(own, question.variable) if question.groups else column(own, question.variable))
        self._terms = self._nuisance_terms(own)
        self.sites: Ints | None = None
        """Of each row, if the model has an intercept for each."""
        if question.design != "within":
            self.sites = codes(self._terms["site"]) if roles.site else np.zeros(len(self.families), np.int64)
        self.headcount = self._headcount(scans, own, reasons, bool(size.max() > 1))
        for group in question.groups:
            if (count := self.headcount.groups.get(group, 0)) < MIN_GROUP:
                raise Infeasible(f"the group {group!r} has {count} usable subjects, and a test needs {MIN_GROUP}")

    def rows(self, values: np.ndarray) -> Floats:
        """Rows x features, from scans x features."""
        return self._from_scans @ values[self.used]

    def model(self, pair: tuple[str, ...]) -> RobustModel:
        """The groups outside the pair keep a mean of their own, so they may differ when the pair does not."""
        others = {f"group {one}": 1.0 * (self._tested == one) for one in self.question.groups if one not in pair}
        variable = np.asarray(self._tested == pair[0] if pair else self._tested, np.float64)
        nuisance = covariate_basis(self._terms | others, np.arange(len(variable)))
        if self.question.design == "within":
            variable, nuisance = self._to_rows @ variable, orthonormal(self._to_rows @ nuisance)
        return RobustModel(variable, nuisance, codes(self.families), self.question.effect_size)

    def _row_map(self) -> sparse.csr_array:
        sizes = np.bincount(self._subject)
        if self.question.design == "between":
            return sparse.eye_array(len(sizes), format="csr")
        blocks = {
            size: np.array([[-1.0, 1]]) if self.question.design == "change" else helmert(size) for size in set(sizes)
        }
        return sparse.csr_array(sparse.block_diag([blocks[size] for size in sizes]))

    def _by_occasion(self, values: Floats | Texts) -> Floats | Texts:
        """The mean of the numbers that are known. Categories that differ form a new one."""
        if is_text(values):
            return _joined(values.astype(str), self._occasion)
        with np.errstate(invalid="ignore"):
            return (self._mean @ np.nan_to_num(values)) / (self._mean @ np.isfinite(values))

    def _term(self, values: Floats | Texts) -> Floats | Texts:
        """The variable: by occasion, or for a change, by subject."""
        values = self._by_occasion(values)
        if self.question.design != "change":
            return values
        return self._to_rows @ values if self.question.variable in self.question.varying else _of_subject(values)

    def _nuisance_terms(self, own: pd.DataFrame) -> Covariates:
        """For a change, motion enters as its change, and a covariate that varies as its mean and its change."""
        roles = self.question.roles
        terms = {f"covariate {name}": self._by_occasion(column(own, name)) for name in roles.covariates}
        if roles.site:
            terms["site"] = self._by_occasion(labels(own, roles.site))
        motion = {}
        if roles.motion:
            moved = self._by_occasion(column(own, roles.motion)).astype(np.float64)
            motion = {"motion": moved, "motion squared": moved**2}
        if self.question.design != "change":
            return terms | motion
        changing = [f"covariate {name}" for name in roles.covariates if name in self.question.varying]
        changes = {key: terms[key] for key in changing if not is_text(terms[key])}
        (changes if roles.motion in self.question.varying else terms).update(motion)
        means = {key: _of_subject(values) for key, values in terms.items()}
        return means | {f"change of {key}": self._to_rows @ values for key, values in changes.items()}

    def _headcount(self, scans: pd.DataFrame, own: pd.DataFrame, reasons: Texts, averaged: bool) -> Headcount:
        question, subjects, inside = self.question, labels(scans, "subject"), labels(own, "subject")
        values = labels(own, question.variable)
        groups = question.groups or np.unique(values[values != ""]).tolist()[::-1]
        counted = bool(question.groups) or (len(groups) == 2 and question.variable not in question.varying)
        out = ~np.isin(subjects, inside) & (reasons != "")
        why = dict(zip(subjects[out].tolist()[::-1], reasons[out].tolist()[::-1], strict=True))
        return Headcount(
            len(set(inside)),
            {group: len(set(inside[values == group])) for group in groups} if counted else {},
            len(set(labels(own, question.roles.site or ""))),
            len(set(self.families)),
            list(question.sessions) or sorted(set(labels(own, "session").tolist()) - {""}),
            averaged,
            dict(Counter(why.values()).most_common()),
        )


def _occasions(question: Question, scans: pd.DataFrame) -> Ints:
    """Numbered by subject and then, for a change, by time."""
    subject = labels(scans, "subject")
    if question.design == "within":
        return codes(subject, *(labels(scans, name) for name in ("visit", "session", "task", question.variable)))
    later = labels(scans, question.time) == question.sessions[1] if question.design == "change" else subject
    return codes(subject, later)


def _of_subject(values: np.ndarray) -> Floats | Texts:
    """One value from a subject's two occasions, of which one may lack it."""
    earlier, later = values[::2], values[1::2]
    earlier, later = np.where(known(earlier), earlier, later), np.where(known(later), later, earlier)
    return np.where(earlier == later, earlier, earlier + " then " + later) if is_text(values) else (earlier + later) / 2


def _joined(values: Texts, occasion: Ints) -> Texts:
    own: list[set[str]] = [set() for _ in range(occasion.max() + 1)]
    for number, label in zip(occasion.tolist(), values.tolist(), strict=True):
        own[number].add(label)
    return np.array([" and ".join(sorted(found - {""})) for found in own])
