"""The jobs from series to scores. Asking twice for the same work gives the same job."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from fcverse.core.registry import Entry, Level
from fcverse.engine.plans import Job
from fcverse.methods.connectivity.registry import Estimator
from fcverse.methods.graphs.filters.registry import TRANSFORMS, Filter, Transform
from fcverse.methods.graphs.metrics.registry import Metric
from fcverse.pipeline.costs import usual_degree
from fcverse.pipeline.inputs import plan_inputs
from fcverse.pipeline.plan import Cell, Place, Plan
from fcverse.pipeline.sessions import session_of
from fcverse.study.cohort import ScanRow
from fcverse.study.config import Config
from fcverse.study.grid import Cleaning
from fcverse.study.study import Multiverse


@dataclass(frozen=True)
class Matrices:
    """An FC cell, for the analyses that build on it."""

    parcellation: str
    cleaning: Cleaning
    band: Level[Entry]
    estimator: Level[Estimator]
    signals: Job
    fc: Job

    @property
    def levels(self) -> list[str]:
        return [self.parcellation, self.cleaning.name, self.band.name, self.estimator.name]

    @property
    def place(self) -> Place:
        return dict(zip(("parcellation", "denoise", "band", "estimator"), self.levels, strict=True)) | {
            "metric": "edges"
        }

    @property
    def signed(self) -> bool:
        return self.estimator.entry.signed and self.estimator.options["negative"] == "keep"


class Pipeline:
    """Plans every cell of the grid on construction. `matrices` then lists the FC cells."""

    def __init__(self, plan: Plan, config: Config, multiverse: Multiverse) -> None:
        self.plan, self.config, self.multiverse = plan, config, multiverse
        self.series, self._motion = plan_inputs(plan, config, multiverse)
        self._scoring: dict[tuple[str, str], dict[str, Any]] = {}
        self._first_cell: dict[str, str] = {}
        axes = multiverse.axes
        for parcellation in axes.parcellation:
            self._sample(parcellation)
        if axes.filter:
            self._kernels()
        upstream = product(axes.parcellation, axes.denoise, axes.band, axes.estimator)
        self.matrices = [self.fc(*levels) for levels in upstream]
        for cell in self.matrices:
            scores = self.edge_scores(cell)
            self._add_cell(cell.place, scores, cell.fc)
            for transform, chosen, weighting, metric in product(
                axes.transform, axes.filter, axes.weighting, axes.metric
            ):
                names = {
                    "transform": transform.name,
                    "filter": chosen.name,
                    "weighting": weighting.name,
                    "metric": metric,
                }
                levels = [*cell.levels, *names.values()]
                measured = self._metrics(cell, levels, transform.entry, chosen, weighting.entry, axes.metric[metric])
                scores = plan.add(
                    "graph_scores", levels, self.scoring(cell), {"metrics": measured}, hints=measured.hints
                )
                self._add_cell(cell.place | names, scores, measured)

    def rows(self, parcellation: str, variant: str) -> list[ScanRow]:
        return [row for row in self.multiverse.parcellations[parcellation].rows if row.variant == variant]

    def scoring(self, cell: Matrices) -> dict[str, Any]:
        """What every score of this cell depends on: `sheet`, `parcels`, `scores` and `seed`."""
        if (source := (cell.parcellation, cell.cleaning.variant)) not in self._scoring:
            self._scoring[source] = {
                "sheet": self.plan.share(self.multiverse.variables.sheet(self.rows(*source))),
                "parcels": self.plan.share(self.multiverse.parcellations[cell.parcellation].attributes()),
                "scores": self.config.section("scores"),
                "seed": self.config.seed,
            }
        return self._scoring[source]

    def fc(self, parcellation: str, cleaning: Cleaning, band: Level[Entry], estimator: Level[Estimator]) -> Matrices:
        levels = [parcellation, cleaning.name, band.name, estimator.name]
        spec = {
            "variant": cleaning.variant,
            "denoise": cleaning.strategy.options,
            "band": _method(band),
            "min_dof": self.config.min_dof,
        }
        series = self.series[parcellation]
        rows = self.rows(parcellation, cleaning.variant)
        size = series.size._replace(scans=len(rows))
        needs, hints = {"series": series, **self._motion}, {"dropped": self.config.drop_intermediates}
        signals = self.plan.add(
            "signals", levels[:3], spec, needs, functions=[band.entry.function], hints=hints, size=size
        )
        entry = estimator.entry
        spec = {
            "estimator": _method(estimator) | {"fit": entry.fit, "spectral": entry.spectral},
            "scale": "r" if entry.bounded and not estimator.options["fisher"] else "z",
            "average_runs": self.config.average_runs,
        }
        if self.config.average_runs:
            size = size._replace(scans=len({session_of(row.identity) for row in rows}))
        loaded = [entry.function, entry.fit]
        fc = self.plan.add(
            "fc", levels, spec, {"signals": signals}, functions=loaded, hints={"runs": len(rows)}, size=size
        )
        return Matrices(parcellation, cleaning, band, estimator, signals, fc)

    def edge_scores(self, cell: Matrices) -> Job:
        return self.plan.add("edge_scores", cell.levels, self.scoring(cell), {"fc": cell.fc})

    def _kernels(self) -> None:
        """Compiles while the early stages run, so that the first graph jobs need not each do it."""
        axes = self.multiverse.axes
        filters = {level.entry.function: level.options for level in axes.filter}
        metrics = [metric.function for chosen in axes.metric.values() for metric in chosen]
        self.plan.add("kernels", [], {"filters": filters, "metrics": metrics}, functions=[*filters, *metrics])

    def _sample(self, parcellation: str) -> None:
        variants = dict.fromkeys(row.variant for row in self.multiverse.parcellations[parcellation].rows)
        sheets = {variant: self.multiverse.variables.sheet(self.rows(parcellation, variant)) for variant in variants}
        spec = {"sheets": self.plan.share(sheets), "scores": self.config.section("scores"), "seed": self.config.seed}
        job = self.plan.add("sample", [parcellation], spec, {"series": self.series[parcellation]})
        self.plan.tabulated.append(({"parcellation": parcellation}, job))

    def _metrics(
        self,
        cell: Matrices,
        levels: list[str],
        transform: Transform,
        chosen: Level[Filter],
        weighting: Entry,
        metrics: list[Metric],
    ) -> Job:
        if not cell.signed and transform.name == "abs":
            transform = TRANSFORMS.entries["pos"]
        topology = self._topology(cell, transform, chosen)
        if weighting.name == "binary":
            transform = _same_edges(transform, chosen.entry)
        functions = {metric.name: metric.function for metric in metrics}
        spec: dict[str, Any] = {"transform": transform.function, "weighting": weighting.function, "metrics": functions}
        spec |= {"binary": weighting.name == "binary"}
        loaded = [transform.function, weighting.function, *functions.values()]
        hints = {"degree": usual_degree(chosen.entry.function, chosen.options, cell.fc.size.parcels)}
        hints |= {"nodal": sum(metric.nodal for metric in metrics)}
        needs = {"fc": cell.fc, "topology": topology}
        return self.plan.add("metrics", levels, spec, needs, functions=loaded, hints=hints)

    def _topology(self, cell: Matrices, transform: Transform, chosen: Level[Filter]) -> Job:
        """The edges that a filter keeps, once for all the transforms under which it keeps the same."""
        if chosen.entry.takes_weights:
            source = _same_edges(transform, chosen.entry)
            name, values = source.name, source.function
        else:
            name, values = transform.order, "numpy:abs" if transform.order == "absolute" else "numpy:asarray"
        spec = {"values": values, "filter": _method(chosen)}
        loaded = [function for function in (values, chosen.entry.function) if function.startswith("fcverse.")]
        return self.plan.add("topology", [*cell.levels, name, chosen.name], spec, {"fc": cell.fc}, functions=loaded)

    def _add_cell(self, place: Place, scores: Job, values: Job) -> None:
        cell = Cell(place, scores, self._first_cell.get(scores.name, ""))
        self._first_cell.setdefault(scores.name, cell.id)
        self.plan.cells.append(cell)
        self.plan.tabulated += [(place, values), (place, scores)]


def _same_edges(transform: Transform, chosen: Filter) -> Transform:
    """The one transform that stands for all under which this filter ends up with the same edges."""
    alike = chosen.rank_only and (chosen.exact_in_sign or not transform.drops_nonpositive)
    return TRANSFORMS.entries["exp"] if alike and transform.order == "signed" else transform


def _method(level: Level[Any]) -> dict[str, Any]:
    return {"function": level.entry.function, "options": level.options}
