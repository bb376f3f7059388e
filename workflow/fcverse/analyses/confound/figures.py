"""The four figures of Soliman 2026. Marker shape and line style repeat what colour says."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from fcverse.analyses.confound.analysis import TIERS, site_tiers
from fcverse.analyses.confound.sample import Sample
from fcverse.core.arrays import Row, Tables

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.hashsalt": "fcverse",
}
_TIER_MARKS = dict(zip(TIERS, zip(("#3b2f80", "#2a788e", "#44bf70", "#d9b900"), "os^D", strict=True), strict=True))
_LINES = {
    "ols": ("OLS", "#d55e00", "-"),
    "em": ("errors in variables (EM)", "#0072b2", "--"),
    "orthogonal": ("orthogonal", "#000000", (0, (1, 4))),
    "weighted": ("weighted by outcome error", "#777777", (0, (1, 1))),
    "site_intercepts": ("OLS with site intercepts", "#cc79a7", "-."),
}
_MOST_LABELS = 40


def draw_figures(sample: Sample, tables: Tables) -> Iterator[tuple[str, bytes]]:
    """File names and contents, as SVG and PNG. The figures of sites and tiers need two sites."""
    drawings = {"scatter": _scatter, "sensitivity": _sensitivity}
    if tables["confound_tiers"]:
        drawings |= {"sites": _sites, "tiers": _tiers}
    for name, draw in drawings.items():
        with rc_context(_STYLE):
            figure = Figure(figsize=(7.5, 5), layout="constrained")
            draw(figure.add_subplot(), sample, tables)
            files = {kind: BytesIO() for kind in ("svg", "png")}
            for kind, file in files.items():
                figure.savefig(file, format=kind, dpi=200, metadata={"Date": None} if kind == "svg" else None)
        yield from ((f"confound_{name}.{kind}", file.getvalue()) for kind, file in files.items())


def _fits(tables: Tables) -> Iterator[tuple[Row, Row]]:
    """Each fit that has a slope, with the style of its line."""
    for fit in tables["confound_fits"]:
        if not np.isnan(fit["slope"]):
            label, colour, dashes = _LINES[fit["fit"]]
            yield fit, {"label": f"{label}: {fit['slope']:.3g}", "color": colour, "linestyle": dashes, "linewidth": 1.6}


def _slope_label(sample: Sample) -> str:
    return f"OLS slope of {sample.y.name} on {sample.x.name}"


def _legend(axes: Axes, columns: int, title: str | None = None) -> None:
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=columns, title=title)


def _sites(axes: Axes, sample: Sample, tables: Tables) -> None:
    rows = [row for row in tables["confound_sites"] if not np.isnan(row["slope"])]
    largest = max(row["n_subjects"] for row in tables["confound_sites"])
    axes.axhline(0, color="#bbbbbb", linewidth=0.8, zorder=0)
    for tier, (colour, marker) in _TIER_MARKS.items():
        if members := [row for row in rows if row["tier"] == tier]:
            x, y, n = (np.array([row[key] for row in members]) for key in ("mean_outcome", "slope", "n_subjects"))
            axes.scatter(
                x, y, 160 * np.sqrt(n / largest), colour, marker=marker, alpha=0.8, edgecolors="white", label=tier
            )
    axes.set(xlabel=f"Site mean of {sample.y.name}", ylabel=_slope_label(sample))
    axes.set_title("Slope within each site; a marker's area grows with the root of its sample")
    axes.margins(0.11, 0.08)
    axes.figure.legend(loc="outside right upper", title="Tier")
    if len(rows) <= _MOST_LABELS:
        _label_points(axes, [(row["site"], (row["mean_outcome"], row["slope"])) for row in rows])


def _label_points(axes: Axes, points: list[tuple[str, tuple[float, float]]]) -> None:
    """Each label takes the side of its point on which it covers fewest points and earlier labels."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    radius = 4 * axes.figure.dpi / 72
    taken = [Bbox([at - radius, at + radius]) for at in axes.transData.transform([at for _, at in points])]
    across = {1: "left", 0: "center", -1: "right"}
    up = {1: "bottom", 0: "center", -1: "top"}
    sides = [(1, 0), (-1, 0), (0, 1), (0, -1), (-1, 1), (1, 1), (1, -1), (-1, -1)]
    for text, at in points:
        tries = [
            axes.annotate(text, at, (7 * x, 6 * y), textcoords="offset points", ha=across[x], va=up[y], fontsize=7)
            for x, y in sides
        ]
        best = min(tries, key=lambda label: label.get_window_extent().count_overlaps(taken))
        taken.append(best.get_window_extent())
        for label in tries:
            if label is not best:
                label.remove()


def _tiers(axes: Axes, sample: Sample, tables: Tables) -> None:
    rows = tables["confound_tiers"]
    names = [f"{row['tier']}\nn = {row['n_subjects']}, mean {row['mean_outcome']:.3g}" for row in rows]
    slopes, errors = ([row[key] for row in rows] for key in ("slope", "slope_error"))
    colours = [_TIER_MARKS[row["tier"]][0] for row in rows]
    axes.bar(names, slopes, 0.55, yerr=errors, color=colours, alpha=0.6, capsize=3, error_kw={"linewidth": 0.8})
    axes.axhline(0, color="black", linewidth=0.6)
    for fit, style in _fits(tables):
        axes.axhline(fit["slope"], **style)
    axes.set(xlabel=f"Quartile of the sites' mean {sample.y.name}", ylabel=_slope_label(sample))
    axes.set_title("Slope within each tier, with its standard error")
    _legend(axes, 2, "Pooled slopes")


def _scatter(axes: Axes, sample: Sample, tables: Tables) -> None:
    x, y = sample.x.values, sample.y.values
    tiers = site_tiers(sample)[sample.sites]
    for tier in np.unique(tiers):
        colour, marker = _TIER_MARKS[TIERS[tier]] if tables["confound_tiers"] else ("#999999", "o")
        label = f"{TIERS[tier]} tier" if tables["confound_tiers"] else None
        here, many = tiers == tier, len(x) > 5000
        axes.scatter(x[here], y[here], 10, colour, marker=marker, alpha=0.5, linewidths=0, label=label, rasterized=many)
    ends = np.array([x.min(), x.max()])
    for fit, style in _fits(tables):
        # The line with site intercepts has none of its own, so it is drawn through the means.
        intercept = y.mean() - fit["slope"] * x.mean() if np.isnan(fit["intercept"]) else fit["intercept"]
        axes.plot(ends, intercept + fit["slope"] * ends, **style)
    axes.set(xlabel=sample.x.name, ylabel=sample.y.name, title=f"All {len(x)} subjects, and the slope of each fit")
    _legend(axes, 3)


def _sensitivity(axes: Axes, sample: Sample, tables: Tables) -> None:
    rows = tables["confound_grid"]
    ticks = sorted({row["predictor_multiplier"] for row in rows})
    excess = np.array([row["ols_excess_percent"] for row in rows]).reshape(len(ticks), -1).T
    reach = np.abs(excess[np.isfinite(excess)]).max(initial=1)
    image = axes.imshow(excess, cmap="RdBu_r", norm=Normalize(-reach, reach), origin="lower", aspect="auto")
    for (up, across), value in np.ndenumerate(excess):
        text, colour = "n/a" if np.isnan(value) else f"{value:.0f}", "white" if abs(value) > 0.6 * reach else "black"
        weight = "bold" if ticks[up] == ticks[across] == 1 else "normal"
        axes.text(across, up, text, ha="center", va="center", color=colour, weight=weight, size=min(9, 90 / len(ticks)))
    for axis, measure in ((axes.xaxis, sample.x), (axes.yaxis, sample.y)):
        axis.set_ticks(range(len(ticks)), [f"{tick:g}" for tick in ticks])
        axis.set_label_text(f"Multiplier of the error of {measure.name}")
    axes.set_title("How far the OLS slope exceeds the EM slope, under other errors")
    axes.figure.colorbar(image, ax=axes, label="100 x (|OLS / EM| - 1)")
