"""A level as a paper would name it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from fcverse.results.cell import CellResults
from fcverse.results.words import listed
from fcverse.study.axes import DECLARED

PHRASES = {
    "ledoit_wolf": "partial correlation with analytic shrinkage",
    "partial": "unregularised partial correlation",
    "tangent": "the tangent-space deviation of each covariance from the cohort's geometric mean",
    "combat": "ComBat",
    "pos": "Fisher's z of the positive connections",
    "abs": "the absolute value of Fisher's z",
    "exp": "the exponential of Fisher's z",
    "div": "the inverse of the correlation distance, sqrt(2 / (1 - r))",
    "abs05": "the connections stronger than r = {threshold:g}",
    "prop": "the strongest {percent:g}% of all pairs of parcels",
    "deg": "the strongest connections up to a mean degree of {degree:g}",
    "eco": "the strongest connections up to a mean degree of 3",
    "omst": "the most cost-efficient union of orthogonal maximum spanning trees",
    "otmfg": "the most cost-efficient union of orthogonal triangulated maximally filtered graphs",
    "mst": "the maximum spanning tree",
    "binary": "Graphs were binarised.",
    "weighted": "Graphs were weighted.",
    "normalized": "Each graph's weights were divided by its largest.",
    "slow": "an ideal filter",
    "wavelet": "detail level {level} of the maximal-overlap discrete wavelet transform",
    "butterworth": "a Butterworth filter of order {order}, run forward and backward",
    "ideal": "an ideal filter",
}
"""By the name of a built-in level, or of a band's function. Any other level is named by its summary."""
_OWN = {"estimator": "the output of ", "transform": "the output of ", "filter": "the edges chosen by "}
_NAMED = re.compile(r"\w+'s\b|[A-Z]\w*[A-Z]")
_SAID_ELSEWHERE = ("base", "function", "fisher", "negative", "low", "high", "number")


def phrase(cell: CellResults, axis: str) -> str:
    """With the options that the user changed, and with its source."""
    options, registry = cell.options(axis), DECLARED[axis].registry
    if function := cell.own_function(axis):
        return f"{_OWN.get(axis, '')}a function of our own [describe {function}]"
    if registry is None or (entry := registry.entries.get(options["base"])) is None:
        return f"{cell.levels[axis]} [describe it]"
    summary = entry.summary.rstrip(".").partition(", as in `")[0].replace("`", "")
    summary = summary if _NAMED.match(summary) else summary[0].lower() + summary[1:]
    text = PHRASES.get(entry.function.partition(":")[2] if axis == "band" else entry.name, "")
    usual = {name: field.default for name, field in entry.options.model_fields.items()} | dict(entry.preset)
    told = (*_SAID_ELSEWHERE, *re.findall(r"{(\w+)", text))
    changed = settings(
        {name: value for name, value in options.items() if name not in told and value != usual.get(name)}
    )
    details = "; ".join(filter(None, [changed, entry.citation]))
    return (text.format(**options) or summary) + f" ({details})" * bool(details)


def settings(options: Mapping[str, Any]) -> str:
    shown = {name: f"{value:g}" if type(value) is float else str(value).lower() for name, value in options.items()}
    return listed(f"{plain(name)} set to {plain(text)}" for name, text in shown.items()) if shown else ""


def plain(name: str) -> str:
    return name.replace("_", " ")


def span(values: Iterable[float], digits: int = 4) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{value:.{digits}g}" for value in (ordered[0], ordered[-1])))
