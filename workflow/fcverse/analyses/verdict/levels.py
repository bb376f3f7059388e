"""Compares the levels of each axis by their ICC, as Jiang et al. (2023) do.

Cells share their subjects, so the p values here describe the grid and support no inference about people.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from fcverse.core.arrays import Floats, Row, Tables
from fcverse.methods.scores.columns import laid_out
from fcverse.methods.scores.features import known_mean
from fcverse.study.axes import AXES

VALUES = ["icc", "vb", "vw"]
TABLES = ("icc_levels", "icc_friedman", "icc_pairs", "icc_best")
ABSENT = "n/a"


def compare_levels(icc: pd.DataFrame) -> Tables:
    """The rows of TABLES, for each model and each of edges, global metrics and nodal metrics.

    A row with a `same_as` repeats another, so it is left out of the summaries.
    """
    numbers = icc.reindex(columns=[*VALUES, "ci_low", "ci_high"]).replace(ABSENT, np.nan).astype(float)
    names = icc.reindex(columns=[*AXES, "model", "same_as"]).astype(object).fillna(ABSENT).replace("", ABSENT)
    table = pd.concat([names.astype(str), numbers], axis=1)
    nodal = np.where(table["metric"].str.startswith("nodal_"), "nodal", "global")
    table["scope"] = np.where(table["metric"] == "edges", "edges", nodal)
    tables: Tables = {name: [] for name in TABLES}
    for (scope, model), rows in table.groupby(["scope", "model"], sort=False):
        for name, found in _compare(rows).items():
            tables[name] += [{"scope": scope, "model": model, **row} for row in found]
    return laid_out(tables)


def _compare(rows: pd.DataFrame) -> Tables:
    tables: Tables = {name: [] for name in TABLES}
    scored = rows[(rows["same_as"] == ABSENT) & rows["icc"].notna()]
    if scored.empty:
        return tables
    numbered = pd.DataFrame({axis: pd.factorize(scored[axis])[0] for axis in AXES})
    best, doubts = {}, []
    for axis in AXES:
        names = scored[axis].unique().tolist()
        best[axis] = names[0]
        if names == [ABSENT]:
            continue
        block = numbered.groupby([other for other in AXES if other != axis]).ngroup().to_numpy()
        grid = np.full((len(VALUES), len(names), block.max() + 1), np.nan)
        grid[:, numbered[axis].to_numpy(), block] = scored[VALUES].to_numpy().T
        order = np.argsort(-known_mean(grid[0]), kind="stable")
        grid, names = grid[:, order], [names[number] for number in order]
        complete = grid[0][:, np.isfinite(grid[0]).all(axis=0)]
        found = {"icc_levels": _levels(names, grid, complete)}
        if len(names) > 1:
            found |= {"icc_friedman": [_friedman(complete)], "icc_pairs": _pairs(names, grid)}
        for name, made in found.items():
            tables[name] += [{"axis": axis, **row} for row in made]
        best[axis] = names[0]
        if axis != "metric" and complete.size and (leader := names[complete.mean(axis=1).argmax()]) != names[0]:
            doubts.append(f"over matched blocks the best {axis} is {leader}")
    del best["metric"]
    tables["icc_best"] = _best(rows, best, doubts)
    return tables


def _levels(names: list[str], grid: Floats, complete: Floats) -> list[Row]:
    """`grid` is (icc, vb, vw) x levels x blocks, the best level first; a block fixes every other axis."""
    rows = []
    for number, name in enumerate(names):
        icc = grid[0, number]
        row: Row = {"level": name, "rank": number + 1, "n": int(np.isfinite(icc).sum())}
        row |= {f"mean_{value}": float(mean) for value, mean in zip(VALUES, known_mean(grid[:, number]), strict=True)}
        row |= {"n_blocks": complete.shape[1], "matched_mean_icc": float(known_mean(complete[number]))}
        rows.append(row | {"n_almost_perfect": int((icc >= 0.8).sum())})
    return rows


def _friedman(complete: Floats) -> Row:
    levels, blocks = complete.shape
    row: Row = {"n_levels": levels, "n_blocks": blocks}
    if blocks < 3:
        return row | {"reason": "fewer than three blocks have an ICC at every level"}
    if not np.ptp(complete, axis=0).any():
        return row | {"reason": "the levels tie in every block"}
    import pingouin  # seconds that a grid with one axis need not spend

    found = pingouin.friedman(pd.DataFrame(complete.T)).iloc[0]
    return row | {
        "chi2": float(found["Q"]),
        "df": levels - 1,
        "p": float(found["p_unc"]),
        "kendall_w": float(found["W"]),
    }


def _wilcoxon(differences: Floats, n_pairs: int) -> Row:
    """Given differences, pingouin skips an effect size whose memory is quadratic in the blocks."""
    import pingouin

    found = pingouin.wilcoxon(differences).iloc[0]
    p = float(found["p_val"])
    return {"p": p, "p_bonferroni": min(1.0, p * n_pairs), "rank_biserial": float(found["RBC"])}


def _pairs(names: list[str], grid: Floats) -> list[Row]:
    """The change from level a to the better-ranked level b, over the blocks that have both."""
    rows, pairs = [], list(combinations(range(len(names)), 2))
    for b, a in pairs:
        change = grid[:, b] - grid[:, a]
        change = change[:, np.isfinite(change[0])]
        d_icc, d_vb, d_vw = known_mean(change).tolist()
        row: Row = {"level_a": names[a], "level_b": names[b], "n_blocks": change.shape[1]}
        row |= {"d_icc": d_icc, "d_vb": d_vb, "d_vw": d_vw}
        if (differences := change[0][change[0] != 0]).size > 1:
            row |= _wilcoxon(differences, len(pairs))
        if abs(d_vb * d_vw) > 0:
            row["quadrant"] = ("I" if d_vw > 0 else "II") if d_vb > 0 else ("IV" if d_vw > 0 else "III")
            row["share_optimal"] = float(np.mean((change[1] > 0) & (change[2] < 0)))
        rows.append(row)
    return rows


def _best(rows: pd.DataFrame, best: dict[str, str], doubts: list[str]) -> list[Row]:
    """The pipeline made of each axis's best level, with the ICC of each of its metrics."""
    chosen = rows.loc[(rows[list(best)] == pd.Series(best)).all(axis=1), ["metric", "icc", "ci_low", "ci_high"]]
    if chosen["icc"].isna().all():
        doubts = ["this combination of the best levels has no ICC; see cells.tsv", *doubts]
    shared = {axis: None if level == ABSENT else level for axis, level in best.items()}
    shared["reason"] = "; ".join(doubts) or None
    return [shared | {str(key): value for key, value in row.items()} for row in chosen.to_dict("records") or [{}]]
