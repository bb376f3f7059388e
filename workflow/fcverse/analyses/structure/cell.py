"""Scores the scans of a cell against their structural matrices, and sums them up by subject."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fcverse.analyses.structure.subjects import Subjects, spread
from fcverse.core.arrays import Floats, Ints, Row, Tables
from fcverse.methods.scores.features import known_mean
from fcverse.methods.structure.coupling import MEASURES, Coupling
from fcverse.methods.structure.cross_modularity import Curve, curve
from fcverse.methods.structure.cuts import cut, density_of


class Cut(NamedTuple):
    """The density of each matrix, or None for its percolation threshold."""

    fc: float | None
    sc: float | None

    @property
    def columns(self) -> Row:
        return {"cut": "percolation" if self.fc is None else "density", "density": self.fc}


class Agreement(NamedTuple):
    """Of one FC with one SC."""

    curves: list[Curve]
    """For each cut."""
    densities: list[tuple[float, float]]
    """For each cut, of the FC and the SC."""
    coupling: list[float]


class Scorer:
    """Prepares one SC for all the scans that share it."""

    def __init__(self, sc: Floats, n: int, cuts: Sequence[Cut], modules: Ints, distance: Floats | None) -> None:
        self._n, self._cuts, self._modules = n, cuts, modules
        self._graphs = {density: cut(sc, n, density) for density in {each.sc for each in cuts}}
        self._coupling = Coupling(sc, distance)

    def score(self, fc: Floats) -> Agreement:
        curves, densities = [], []
        for each in self._cuts:
            functional, structural = cut(fc, self._n, each.fc), self._graphs[each.sc]
            curves.append(curve(functional, structural, self._modules))
            densities.append((density_of(functional), density_of(structural)))
        return Agreement(curves, densities, self._coupling.of(fc))


@dataclass(frozen=True)
class CellScores:
    """Arrays run over subjects first, then over cuts."""

    subjects: Subjects
    cuts: Sequence[Cut]
    modules: Ints
    chi: Floats
    densities: Floats
    coupling: Floats
    population: Agreement

    def tables(self) -> Tables:
        places = range(len(self.cuts))
        return {
            "structure": [self._summary(place) for place in places],
            "structure_subjects": [row for place in places for row in self._subject_rows(place)],
            "structure_curves": [row for place in places for row in self._curve_rows(place)],
            "structure_subject_curves": [
                {"subject": subject, "modules": count, "chi": chi}
                for subject, values in zip(self.subjects.names, self.chi[:, 0].tolist(), strict=True)
                for count, chi in zip(self.modules.tolist(), values, strict=True)
            ],
            "structure_correlation": self._correlation_rows(),
        }

    def _summary(self, place: int) -> Row:
        chi, population = self.chi[:, place], self.population.curves[place].chi
        best = chi.max(axis=1)
        return self.cuts[place].columns | {
            "mean_chi": best.mean(),
            "sd_chi": spread(best),
            "median_chi": np.median(best),
            "median_modules": np.median(self.modules[chi.argmax(axis=1)]),
            "fc_density": self.densities[:, place, 0].mean(),
            "sc_density": self.densities[:, place, 1].mean(),
            "population_chi": population.max(),
            "population_modules": self.modules[population.argmax()],
            "n_subjects": len(best),
            "n_scans": self.subjects.n_scans.sum(),
        }

    def _subject_rows(self, place: int) -> Iterator[Row]:
        for row, subject in enumerate(self.subjects.names):
            yield self.cuts[place].columns | {
                "subject": subject,
                "chi": self.chi[row, place].max(),
                "modules": self.modules[self.chi[row, place].argmax()],
                "fc_density": self.densities[row, place, 0],
                "sc_density": self.densities[row, place, 1],
                "n_scans": self.subjects.n_scans[row],
            }

    def _curve_rows(self, place: int) -> Iterator[Row]:
        chi, population = self.chi[:, place], self.population.curves[place]
        columns = {
            "modules": self.modules,
            "mean_chi": chi.mean(axis=0),
            "sd_chi": spread(chi),
            "population_chi": population.chi,
            "population_q_fc": population.q_fc,
            "population_q_sc": population.q_sc,
            "population_dice": population.dice,
        }
        for values in zip(*columns.values(), strict=True):
            yield self.cuts[place].columns | dict(zip(columns, values, strict=True))

    def _correlation_rows(self) -> list[Row]:
        labels: list[Row] = [{"level": level, "subject": None} for level in ("population", "mean")]
        labels += [{"level": "subject", "subject": subject} for subject in self.subjects.names]
        values = np.vstack([self.population.coupling, known_mean(self.coupling, axis=0), self.coupling])
        return [label | dict(zip(MEASURES, row, strict=True)) for label, row in zip(labels, values, strict=True)]
