"""The first screen: the recommendation, the doubt and the sample. It is plain HTML, readable without scripts."""

import shlex
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from fcverse.core.arrays import Row
from fcverse.core.wording import counted
from fcverse.pipeline.records import IDENTITY
from fcverse.report.written import Written
from fcverse.study.axes import AXES

HEADINGS = {
    "decided": "Recommended pipeline",
    "tied": "Best guess: the data cannot decide",
    "only": "The only pipeline",
    "none": "No recommendation",
}
_LACKING = {"failed": " failed", "pending": " did not run"}
SIMULATED = "These scans were made up by fcverse. No number on this page says anything about real brains."


def opening(tables: Written, about: Mapping[str, Any], statuses: Mapping[str, int], stopped: Sequence[Row]) -> str:
    parts = [_banner("simulated", "Simulated data.", escape(SIMULATED))] if about["simulated"] else []
    lacking = [counted(statuses[status], "cell") + words for status, words in _LACKING.items() if status in statuses]
    lacking += [counted(len(stopped), "other job") + " did not finish"] if stopped else []
    if lacking:
        where = '<a href="#unfinished">See the causes and commands.</a>'
        parts.append(_banner("failed", "Incomplete.", f"{', '.join(lacking)}. This page shows what exists. {where}"))
    main = next((row for row in tables.rows("recommendation") if row["main"] == "true"), None)
    fits = {row["fit"]: row for row in tables.rows("confound_fits")}
    if main:
        card = _recommendation(main, about, _cells(statuses))
    elif fits and not statuses:
        card = _confound(fits)
    else:
        card = _no_verdict(tables, _cells(statuses), stopped)
    return "".join([*parts, f'<div class="card">{card}</div>'])


def _cells(statuses: Mapping[str, int]) -> str:
    if set(statuses) == {"ok"}:
        return f"The whole study has {counted(statuses['ok'], 'cell')}, and none was skipped."
    each = ", ".join(f"{count:,} {'scored' if status == 'ok' else status}" for status, count in statuses.items())
    return f"The whole study has {counted(sum(statuses.values()), 'cell')}: {each}." if statuses else ""


def _banner(kind: str, heading: str, html: str) -> str:
    return f'<p class="banner {kind}"><strong>{heading}</strong> {html}</p>'


def _card(heading: str, text: str, notes: Mapping[str, str], between: str = "") -> str:
    columns = "".join(f"<div><h3>{name}</h3><p>{escape(note)}</p></div>" for name, note in notes.items() if note)
    return f'<h2>{heading}</h2>{between}<p class="advice">{escape(text)}</p><div class="notes">{columns}</div>'


def _recommendation(main: Row, about: Mapping[str, Any], cells: str) -> str:
    notes = {"How sure that is" if "cell" in main else "Why": main.get("doubt", "")}
    notes |= {"The sample": f"{main['sample']} {cells}"}
    rules = f"<details><summary>The rules that were applied</summary><p>{escape(main['rules'])}</p></details>"
    if "cell" not in main:
        return _card(HEADINGS[main["status"]], main["text"], notes) + rules
    levels = "".join(f"<div><dt>{axis}</dt><dd>{escape(main[axis])}</dd></div>" for axis in AXES if axis in main)
    command = shlex.join([about["rerun"][0], "export", *about["rerun"][2:], f"--cell={main['cell']}"])
    export = f"<details><summary>Use this pipeline</summary><p><code>{escape(command)}</code></p></details>"
    return _card(HEADINGS[main["status"]], main["text"], notes, f'<dl class="levels">{levels}</dl>') + rules + export


def _confound(fits: Mapping[str, Row]) -> str:
    def slope(fit: Row) -> str:
        if "slope" not in fit:
            return f"unknown ({fit.get('reason', 'no fit')})"
        ends = [f"{float(fit[end]):.3g}" for end in ("slope_low", "slope_high") if end in fit]
        return f"{float(fit['slope']):.3g}" + (f" (95% interval {' to '.join(ends)})" if ends else "")

    ols = fits["ols"]
    text = f"The slope of {ols['outcome']} on {ols['predictor']} is {slope(ols)} by ordinary least squares,"
    text += f" and {slope(fits['em'])} when both are taken to be measured with error."
    sites = f" at {counted(int(ols['n_sites']), 'site')}" if "n_sites" in ols else ""
    doubt = "The second slope depends on the errors that were assumed. The sensitivity figure shows by how much."
    sample = f"{counted(int(ols['n_subjects']), 'subject')}{sites}. This study has no scans, so no pipeline is ranked."
    return _card("The confound", text, {"How sure that is": doubt, "The sample": sample})


def _no_verdict(tables: Written, cells: str, stopped: Sequence[Row]) -> str:
    reasons = [row["note"] for row in tables.rows("notes") if row["table"] in ("verdict", "confound")]
    reasons += [job["reason"] for job in stopped if job["cell"] in ("tables", "verdict", "confound") and job["reason"]]
    scans = {tuple(map(row.get, IDENTITY)) for row in tables.rows("scans") if row["included"] == "true"}
    sample = f"{counted(len({scan[0] for scan in scans}), 'subject')} with {counted(len(scans), 'scan')}. "
    notes = {"Why": "; ".join(reasons), "The sample": (sample if scans else "") + cells}
    return _card(HEADINGS["none"], "This run has no verdict.", notes)
