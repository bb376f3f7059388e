"""What a study found, in the sentences with which both the terminal and the report open."""

from dataclasses import dataclass

import pandas as pd

from fcverse.results.folder import ResultsFolder

FINDINGS = {
    "hypothesis": ("hypothesis_joint", "text", "metric == 'all'"),
    "prediction": ("prediction_summary", "sentence", ""),
    "confound": ("confound_summary", "sentence", ""),
}
"""For each question that a study can ask: the table, the column of its sentences, and which rows are headlines."""
HEADINGS = {
    "decided": "Recommended pipeline",
    "tied": "Best guess: the data cannot decide",
    "provisional": "Provisional recommendation",
    "only": "The only pipeline",
    "none": "No pipeline can be recommended",
}
_PRECEDENCE = {"failed": 0, "pending": 1, "ok": 2, "skipped": 3}


@dataclass(frozen=True)
class Recommendation:
    """A row of recommendation.tsv, with a line for each choice: what to take, and what it gains."""

    row: pd.Series
    choices: list[str]
    scan_time: str
    """What longer or more scans would give, if the study has several lengths."""

    @property
    def heading(self) -> str:
        return HEADINGS[self.row.status]


def findings(study: ResultsFolder) -> dict[str, list[str]]:
    """The sentences that answer each question which the study asked."""
    found = {}
    for question, (name, column, headlines) in FINDINGS.items():
        if len(table := study.rows(name)):
            found[question] = list((table.query(headlines) if headlines else table)[column].dropna())
    return {question: sentences for question, sentences in found.items() if sentences}


def advice(study: ResultsFolder) -> list[Recommendation]:
    """The study's headline comes first."""
    rows, lines = study.rows("recommendation"), dict[str, list[tuple[str, str]]]()
    for metric, parcellation, text in study.rows("choices", ["metric", "parcellation", "text"]).to_numpy():
        lines.setdefault(metric, []).append((parcellation, text))
    found, foretold = [], study.rows("scan_time_summary", ["cell", "metric", "subjects_needed", "text"])
    for _, row in rows.sort_values("main", ascending=False, kind="stable").iterrows() if len(rows) else ():
        apart = (rows.metric == row.metric).sum() > 1
        own = [
            text for parcellation, text in lines.get(row.metric, ()) if not apart or parcellation == row.parcellation
        ]
        found.append(Recommendation(row, own, _scan_time(foretold, row)))
    return found


def pipeline_statuses(study: ResultsFolder) -> pd.Series:
    """How many pipelines have each status. One with several levels of metric is skipped only if all of them are."""
    if study.cells.empty:
        return pd.Series(dtype=int)
    cells = study.cells.sort_values("status", key=lambda status: status.map(_PRECEDENCE), kind="stable")
    return cells.drop_duplicates(study.axes[:-1]).sort_index().status.value_counts(sort=False)


def _scan_time(foretold: pd.DataFrame, named: pd.Series) -> str:
    """For the pipeline that is named or, if none is, for the one that needs the fewest subjects."""
    rows = foretold[foretold.metric == named.metric].sort_values("subjects_needed")
    if pd.notna(named.cell):
        return "".join(rows.text[rows.cell == named.cell].dropna()[:1])
    return "".join(f"With {cell}: {text}" for cell, text in rows[["cell", "text"]].dropna().to_numpy()[:1])
