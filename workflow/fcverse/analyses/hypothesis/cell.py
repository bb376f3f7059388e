"""Tests every hypothesis in one cell, under draws that all cells share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from fcverse.analyses.hypothesis.options import Kind
from fcverse.analyses.hypothesis.question import Question
from fcverse.analyses.hypothesis.sample import Headcount, Sample
from fcverse.core.arrays import Floats, Ints, Texts
from fcverse.core.errors import Infeasible
from fcverse.core.seeds import generator
from fcverse.engine.results import Result, Writer
from fcverse.methods.effects.features import FeatureTests, fit_features
from fcverse.methods.effects.robust import Estimates
from fcverse.methods.effects.wild import WildBootstrap
from fcverse.stats.permutations import sign_flips

CURVED: tuple[Kind, ...] = ("global", "network")
"""The kinds with so few features that each has a specification curve of its own."""


@dataclass(frozen=True)
class Draws:
    """A family has the same signs in every cell and hypothesis, whoever else is there. That lets tests be joined."""

    families: tuple[str, ...]
    """All of the study's, sorted."""
    count: int
    seed: int

    def signs(self) -> Floats:
        return sign_flips(np.arange(len(self.families)), self.count, generator("hypothesis", self.seed))

    def places(self, families: Texts) -> Ints:
        return np.searchsorted(self.families, families)


@dataclass(frozen=True)
class FeatureNames:
    """`first` and `second` name each feature. For edges, `first` lists the parcels, since their pairs are many."""

    metric: str
    kind: Kind
    first: list[str] = field(default_factory=list)
    second: list[str] = field(default_factory=list)

    def ends(self) -> tuple[Texts, Texts]:
        first = np.array(self.first or [""], str)
        if self.kind == "edge":
            rows, columns = np.triu_indices(len(first), 1)
            return first[rows], first[columns]
        return first, np.array(self.second or [""] * len(first), str)


@dataclass(frozen=True)
class Heading:
    """Which test, and of whom."""

    hypothesis: str
    contrast: str
    names: FeatureNames
    headcount: Headcount | None = None
    df: float = 0
    reason: str = ""
    """Why there is no test."""


CellTests = list[tuple[Heading, FeatureTests | None]]
_HEADINGS = TypeAdapter(list[Heading])
_UNTESTABLE = "it is constant, lacks a value in some scan, or follows from the covariates"


def edge_features(
    edges: np.ndarray, parcels: list[str], pairs: Mapping[tuple[str, str], Ints]
) -> list[tuple[FeatureNames, np.ndarray]]:
    """The edges of an FC cell, and their mean within each pair of networks."""
    found = [(FeatureNames("edges", "edge", parcels), edges)]
    if pairs:
        means = np.column_stack([edges[:, own].mean(axis=1, dtype=np.float64) for own in pairs.values()])
        found.insert(0, (FeatureNames("networks", "network", *map(list, zip(*pairs, strict=True))), means))
    return found


def fit_cell(
    questions: Sequence[Question],
    scans: pd.DataFrame,
    features: Sequence[tuple[FeatureNames, np.ndarray]],
    draws: Draws,
) -> CellTests:
    """Each array of `features` is scans x features."""
    found: CellTests = []
    signs = draws.signs()
    for question in questions:
        wanted = [(names, values) for names, values in features if names.kind in question.kinds]
        for contrast, pair in question.contrasts.items() if wanted else ():
            try:
                sample = Sample(question, scans)
                model = sample.model(pair)
            except Infeasible as error:
                found += [(Heading(question.name, contrast, names, reason=str(error)), None) for names, _ in wanted]
                continue
            places = draws.places(sample.families)
            bootstrap = WildBootstrap(model, signs[:, places], sample.sites)
            for names, values in wanted:
                threshold = question.nbs_threshold if names.kind == "edge" else None
                tests = fit_features(bootstrap, values, sample.rows, threshold, names.kind in CURVED)
                reason = _UNTESTABLE * bool(np.isnan(tests.estimates.t).all())
                changes = np.zeros((len(draws.families), tests.changes.shape[1]))
                changes[np.unique(places)] = tests.changes
                heading = Heading(question.name, contrast, names, sample.headcount, model.df, reason)
                found.append((heading, None if reason else replace(tests, changes=changes)))
    return found


def save_tests(out: Writer, found: CellTests) -> None:
    out.note("headings", _HEADINGS.dump_python([heading for heading, _ in found], mode="json"))
    for number, (_, tests) in enumerate(found):
        if tests:
            for name, values in (vars(tests) | {"estimates": list(vars(tests.estimates).values())}).items():
                out.array(f"{number}/{name}", values)


def load_tests(result: Result) -> CellTests:
    def load(number: int) -> FeatureTests:
        arrays = {name: result[f"{number}/{name}"] for name in result.names(f"{number}/")}
        return FeatureTests(Estimates(*arrays.pop("estimates")), **arrays)  # type: ignore[arg-type]

    headings = _HEADINGS.validate_python(result.note("headings"))
    return [(heading, None if heading.reason else load(number)) for number, heading in enumerate(headings)]
