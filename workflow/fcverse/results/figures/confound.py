"""The four figures of Soliman 2026. Shapes and dashes repeat what colour says."""

import json
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fcverse.analyses.confound.tables import TIERS
from fcverse.results.figures.figure import BLUE, GREY, INK, RED, ROWS, Figure, diverging, number
from fcverse.results.folder import ResultsFolder

MOST_LABELS = 40
_FITS = {
    "ols": "OLS",
    "em": "errors in variables (EM)",
    "orthogonal": "orthogonal",
    "weighted": "weighted by outcome error",
    "site_intercepts": "OLS with site intercepts",
}
_NUMBERED = {tier: f"{place}: {tier}" for place, tier in enumerate(TIERS, 1)}
_TIERS = {
    "color": alt.Color("tier:N", title="Tier").scale(scheme="viridis"),
    "shape": alt.Shape("tier:N", title="Tier"),
}


def _names(study: ResultsFolder) -> tuple[str, str, str]:
    """Of the predictor, the outcome and the slope."""
    fit = study.rows("confound_fits").iloc[0]
    return fit.predictor, fit.outcome, f"OLS slope of {fit.outcome} on {fit.predictor}"


def _fits(study: ResultsFolder) -> pd.DataFrame:
    fits = study.rows("confound_fits").dropna(subset="slope")
    return fits.assign(fit=fits.fit.map(_FITS) + fits.slope.map(": {:.3g}".format))


def _lines(fits: pd.DataFrame) -> alt.Chart:
    order = list(fits.fit)
    return (
        alt.Chart(alt.InlineData(json.loads(fits.to_json(orient="records", double_precision=15))))
        .mark_rule(strokeWidth=2, clip=True)
        .encode(
            stroke=alt.Stroke("fit:N", title="Slope").scale(domain=order, range=[RED, BLUE, INK, GREY, "#cc79a7"]),
            strokeDash=alt.StrokeDash("fit:N", title="Slope").scale(domain=order),
        )
    )


def _subject_rows(study: ResultsFolder) -> pd.DataFrame:
    rows = study.rows("confound_subjects", ["tier", "predictor_value", "outcome_value"])
    return rows.assign(tier=rows.tier.map(_NUMBERED).astype("str").fillna("all"))


def _scatter(study: ResultsFolder) -> Any:
    (predictor, outcome, _), fits, people = _names(study), _fits(study), study.derived(_subject_rows)
    x, y = people.predictor_value, people.outcome_value
    # The line with site intercepts has none of its own, so it is drawn through the means.
    intercept = fits.intercept.fillna(y.mean() - fits.slope * x.mean())
    ends = fits[["fit"]].assign(
        x=x.min(), x2=x.max(), y=intercept + fits.slope * x.min(), y2=intercept + fits.slope * x.max()
    )
    subjects = alt.Chart(ROWS).mark_point(filled=True, size=22, opacity=0.55)
    return subjects.encode(
        x=alt.X("predictor_value:Q", title=predictor, scale=alt.Scale(zero=False)),
        y=alt.Y("outcome_value:Q", title=outcome, scale=alt.Scale(zero=False)),
        **_TIERS,
    ) + _lines(ends).encode(x="x:Q", y="y:Q", x2="x2:Q", y2="y2:Q")


def _sensitivity(study: ResultsFolder) -> Any:
    predictor, outcome, _ = _names(study)
    grid = alt.Chart(ROWS).encode(
        x=alt.X("predictor_multiplier:O", title=f"Multiplier of the error of {predictor}").axis(labelAngle=0),
        y=alt.Y("outcome_multiplier:O", title=f"Multiplier of the error of {outcome}", sort="descending"),
    )
    colour, balance = diverging("ols_excess_percent", "OLS over EM, %")
    texts = grid.mark_text().encode(text=alt.Text("ols_excess_percent:Q", format=".0f"))
    return alt.layer(grid.mark_rect(opacity=0.65).encode(color=colour), balance, texts)


def _site_rows(study: ResultsFolder) -> pd.DataFrame:
    """From the highest slope down, each label goes as far below its site as it must to clear those before it."""
    sites = study.rows("confound_sites", ["site", "tier", "n_subjects", "mean_outcome", "slope"]).dropna(subset="slope")
    sites = sites.assign(tier=sites.tier.map(_NUMBERED)).sort_values("slope", ascending=False)
    if not 0 < len(sites) <= MOST_LABELS:
        return sites
    x, y = sites.mean_outcome.to_numpy(), sites.slope.to_numpy(copy=True)
    wide, high = 0.16 * np.ptp(x), 0.045 * np.ptp([0, *y])
    for place in range(len(sites)):
        y[place] = (y[:place][abs(x[:place] - x[place]) < wide] - high).min(initial=y[place])
    return sites.assign(label_x=x + wide / 8, label_y=y)


def _sites(study: ResultsFolder) -> Any:
    _, outcome, slope = _names(study)
    sites = alt.Chart(ROWS).encode(
        x=alt.X("mean_outcome:Q", title=f"Site mean of {outcome}", scale=alt.Scale(zero=False, padding=30)),
        y=alt.Y("slope:Q", title=slope),
    )
    labels = alt.Chart(ROWS).transform_filter("isValid(datum.label_x)").encode(x="label_x:Q", y="label_y:Q")
    size = alt.Size("n_subjects:Q", title="Subjects").scale(range=[20, 260], zero=False).legend(tickCount=3)
    tips = ["site:N", "n_subjects:Q", alt.Tooltip("slope:Q", format=".3g")]
    marks = sites.mark_point(filled=True, opacity=0.85).encode(size=size, tooltip=tips, **_TIERS)
    leads = labels.mark_rule(color=GREY, strokeWidth=0.5).encode(x2="mean_outcome:Q", y2="slope:Q")
    return alt.layer(leads, marks, labels.mark_text(align="left", dx=2, fontSize=10).encode(text="site:N"))


def _tiers(study: ResultsFolder) -> Any:
    _, outcome, slope = _names(study)
    x = alt.X("label:N", title=f"Quartile of the sites' mean {outcome}", sort=None).axis(
        labelAngle=0, labelExpr="split(datum.label, ', ')"
    )
    tiers = alt.Chart(ROWS).encode(x=x)
    tiers = tiers.transform_calculate(
        label="datum.tier + ', n = ' + datum.n_subjects",
        low="datum.slope - datum.slope_error",
        high="datum.slope + datum.slope_error",
    )
    return alt.layer(
        _lines(_fits(study)[["fit", "slope"]]).encode(y="slope:Q"),
        tiers.mark_rule().encode(y="low:Q", y2="high:Q"),
        tiers.mark_circle(size=90, color=INK, opacity=1).encode(
            y=alt.Y("slope:Q", title=f"{slope}, ± 1 SE"), tooltip=["tier:N", number("mean_outcome", "mean")]
        ),
    )


FIGURES = [
    Figure(
        "confound_scatter",
        "The fitted lines",
        "Each line is one way to fit the same subjects. Lines that part show how much the slope owes to the method.",
        _subject_rows,
        _scatter,
    ),
    Figure(
        "confound_sensitivity",
        "Sensitivity to the assumed errors",
        "By what percent the OLS slope exceeds the EM slope, as each assumed error is scaled. "
        "A flat picture means that the assumption hardly matters.",
        lambda study: study.rows("confound_grid"),
        _sensitivity,
        needs=("ols_excess_percent",),
        width=380,
        aspect=0.8,
    ),
    Figure(
        "confound_sites",
        "The slope at each site",
        "Slopes that change with a site's mean outcome speak against one line for all sites.",
        _site_rows,
        _sites,
        needs=("slope",),
    ),
    Figure(
        "confound_tiers",
        "The slope in each tier of sites",
        "Sites are grouped in quartiles of their mean outcome. The lines are the slopes of all sites together.",
        lambda study: study.rows("confound_tiers"),
        _tiers,
        needs=("slope",),
        width=500,
    ),
]
