"""The rows of scan_time.tsv, and the answer for each pipeline and metric."""

import math
from typing import Any

import numpy as np
import pandas as pd

from fcverse.analyses.scan_time.observed import Observed
from fcverse.analyses.scan_time.options import ScanTimeOptions
from fcverse.core.wording import counted
from fcverse.methods.scan_time import LEAST_ICC, Forecast, subjects_needed

COLUMNS = ["metric", "minutes", "sessions", "icc_predicted", "ci_low", "ci_high", "icc_observed", "subjects_needed"]
FAR = 4
"""Times the longest length, beyond which a forecast is called a guess."""


def forecast_tables(seen: Observed, options: ScanTimeOptions) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each length and number of sessions, and one that sums them up."""
    about = {"metric": seen.metric, "repeats": seen.repeats, "n_subjects": seen.n_subjects}
    if not (seen.icc >= LEAST_ICC).all():
        rows = pd.DataFrame({"metric": seen.metric, "minutes": seen.minutes, "sessions": 1, "icc_observed": seen.icc})
        why = f"No ICC can be foretold for {_named(seen.metric)}: at some length it is missing or under {LEAST_ICC}."
        return rows.reindex(columns=COLUMNS), pd.DataFrame([about | {"text": why}])
    forecast = Forecast.fit(seen.minutes, seen.icc, seen.left_out)
    observed = {(minutes, 1): icc for minutes, icc in zip(seen.minutes.tolist(), seen.icc, strict=True)}
    lengths = sorted({*seen.minutes.tolist(), *options.minutes})

    def row(*design: Any) -> tuple[Any, ...]:
        icc = forecast.icc(*design)
        needed = subjects_needed(icc, options.correlation, options.power)
        return seen.metric, *design, icc, *forecast.interval(*design), observed.get(design, np.nan), needed

    foretold = [row(minutes, sessions) for sessions in sorted({1, *options.sessions}) for minutes in lengths]
    rows = pd.DataFrame(foretold, columns=COLUMNS)
    summary = {
        "a": forecast.a,
        "b": forecast.b,
        "ceiling": forecast.icc(math.inf),
        "target_icc": options.target_icc,
        "minutes_needed": forecast.minutes_for(options.target_icc),
        "sessions_needed": forecast.sessions_for(options.target_icc, seen.minutes[-1]),
        "subjects_needed": subjects_needed(seen.icc[-1], options.correlation, options.power),
    }
    if not _rises(seen, forecast, options.target_icc):
        summary |= dict.fromkeys(("ceiling", "minutes_needed"), np.nan)
    return rows, pd.DataFrame([about | summary | {"text": _sentences(seen, forecast, options)}])


def _rises(seen: Observed, forecast: Forecast, target: float) -> bool:
    """Whether the curve agrees with the longest scans: it ends above their ICC, and reaches the target no sooner."""
    longest, icc = seen.minutes[-1], seen.icc[-1]
    return bool(forecast.icc(math.inf) > icc and not (icc < target <= forecast.icc(longest)))


def _sentences(seen: Observed, forecast: Forecast, options: ScanTimeOptions) -> str:
    longest, icc, target = seen.minutes[-1], seen.icc[-1], options.target_icc
    session, minutes = "run" if seen.repeats == "runs" else "session", forecast.minutes_for(target)
    several = f"the mean of {counted(max(forecast.sessions_for(target, longest), 2), session)} of {longest:.3g} minutes"
    said = [
        f"With {longest:.3g} minutes a scan, the adjusted ICC of {_named(seen.metric)} between {seen.repeats} is "
        f"{icc:.2f}, in {counted(seen.n_subjects, 'subject')}."
    ]
    if icc >= target:
        said.append(f"That reaches {target:g} already.")
    elif not _rises(seen, forecast, target):
        said.append(
            f"It does not rise steadily with length in these scans, so no length is foretold to reach {target:g}."
        )
    elif math.isnan(minutes):
        low, high = forecast.interval(math.inf)
        claim = "One {} cannot" if high < target else "The data cannot tell whether one {} can"
        said.append(
            f"{claim.format(session)} reach {target:g}, however long: the fitted ICC levels off at "
            f"{forecast.icc(math.inf):.2f} (95% interval {low:.2f} to {high:.2f}). Reaching it would take {several}."
        )
    else:
        low, high = forecast.interval(minutes)
        said.append(
            f"Reaching {target:g} would take one {session} of about {minutes:.0f} minutes (95% interval of its ICC "
            f"{low:.2f} to {high:.2f}), or {several}."
        )
        if minutes > FAR * longest:
            said.append(f"That is over {FAR} times what was scanned, so take it as a guess.")
    if seen.repeats == "runs":
        said.append("Runs of one day share a state, so sessions on other days would agree less.")
    one = "one edge" if seen.metric == "edges" else "it"
    said.append(
        f"At the present length, detecting a true correlation of {options.correlation:g} between {one} and a trait "
        f"that is measured without error takes {subjects_needed(icc, options.correlation, options.power):,} subjects "
        f"({options.power:.0%} power, one test at a two-sided 5%)."
    )
    return " ".join(said)


def _named(metric: str) -> str:
    return "FC edges" if metric == "edges" else metric.replace("_", " ")
