"""From scored cells to the tables of the verdict."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fcverse.analyses.verdict.columns import laid_out
from fcverse.analyses.verdict.recommend import AboveChance, Decision, decide, is_ranked
from fcverse.analyses.verdict.wording import Circumstances, in_words
from fcverse.core.arrays import Row, Tables
from fcverse.methods.ranking.criteria import CRITERIA, Contender
from fcverse.methods.ranking.held_out import held_out
from fcverse.methods.ranking.pareto import pareto_front
from fcverse.methods.ranking.ranking import beats_chance, rank, standard_errors
from fcverse.methods.ranking.shares import axis_shares


def verdict_tables(
    cells: Sequence[Contender], metrics: Mapping[str, str], around: Circumstances, options: Mapping[str, Any]
) -> Tables:
    """`metrics` gives each metric's level of that axis, in the order of the grid, with `edges` last."""
    rankings = defaultdict[tuple[str, str], list[Contender]](list)
    for cell in cells:
        for key in cell.scores:
            rankings[key].append(cell)
    tables: Tables = {name: [] for name in ("verdict", "held_out", "pareto", "recommendation")}
    above: dict[tuple[str, str, str], bool | None] = {}
    apart = [cell for cell in cells if cell.apart]
    for (metric, criterion), members in rankings.items():
        level = metrics.get(metric, metric)
        scoreless = [cell for cell in apart if cell.place["metric"] == level and (metric, criterion) not in cell.scores]
        rows, chosen = _ranking(metric, criterion, [*members, *scoreless], options["confidence"])
        tables["verdict"] += rows
        tables["held_out"] += chosen
        above |= {(row["cell"], metric, criterion): row.get("beats_chance") for row in rows}
    for metric, level in metrics.items():
        decision = decide(metric, [cell for cell in cells if cell.place["metric"] == level], above, options)
        tables["pareto"] += _pareto(decision, above)
        tables["recommendation"].append(_recommendation(decision, around, options))
    _headline(tables["recommendation"], options["metric"])["main"] = True
    tables["axis_shares"] = _shares(rankings)
    tables["noise_control"] = _control(around.control, rankings) if around.control else []
    return laid_out(tables)


def _named(cell: Contender, metric: str) -> Row:
    return {**cell.place, "metric": metric, "cell": cell.id}


def _ranking(metric: str, name: str, cells: Sequence[Contender], confidence: float) -> tuple[list[Row], list[Row]]:
    """The rows of verdict.tsv and of held_out.tsv."""
    criterion, ranked = CRITERIA[name], [cell for cell in cells if is_ranked(cell, metric, name)]
    scores = [cell.scores[metric, name] for cell in ranked]
    found, check = rank(scores, criterion, confidence), held_out(scores, criterion)
    columns: dict[str, Any] = {"rank": found.rank, "rank_low": found.low, "rank_high": found.high}
    columns |= {"tied_with_best": found.tied, "se": standard_errors(scores)}
    if criterion.sign > 0:
        columns["beats_chance"] = np.array(beats_chance(scores, criterion, confidence), dtype=object)
    chosen = []
    if check:
        columns["win_share"] = check.win_share
        winner = int(np.nanargmax(check.win_share))
        row = {"criterion": name, "win_share": check.win_share[winner], "best_score": scores[found.rank.argmin()].value}
        row |= {"choosing_score": check.choosing, "held_out_score": check.held_out, "optimism": check.optimism}
        row |= {"held_out_chance": scores[winner].half_chance, "n_ranked": len(ranked), "n_halves": check.n_halves}
        chosen.append(_named(ranked[winner], metric) | row)
    each = zip(*(column.tolist() for column in columns.values()), strict=True)
    standing = {cell.id: dict(zip(columns, values, strict=True)) for cell, values in zip(ranked, each, strict=True)}
    rows = []
    for cell in sorted(cells, key=lambda cell: standing[cell.id]["rank"] if cell.id in standing else np.inf):
        score = cell.score(metric, name)
        row = {"criterion": name, "score": score.value, "chance": score.chance, "n_subjects": score.n_subjects}
        row |= {"n_ranked": len(ranked), "flags": cell.flags, "reason": cell.apart or score.reason}
        row |= standing.get(cell.id, {})
        rows.append(_named(cell, metric) | row)
        rows += [
            place | row | {"metric": metric, "cell": alias, "same_as": cell.id} for alias, place in cell.aliases.items()
        ]
    return rows, chosen


def _side_by_side(cell: Contender, metric: str) -> Row:
    return _named(cell, metric) | {name: cell.score(metric, name).value for name in CRITERIA}


def _pareto(decision: Decision, above: AboveChance) -> list[Row]:
    metric, plane = decision.metric, ("icc_adjusted", "qcfc")
    placed = [cell for cell in decision.cells if all(is_ranked(cell, metric, name) for name in plane)]
    front = pareto_front(*(np.array([cell.score(metric, name).value for cell in placed]) for name in plane))
    on_front, rows = dict(zip((cell.id for cell in placed), front.tolist(), strict=True)), []
    for cell in decision.cells:
        row: Row = _side_by_side(cell, metric) | {"on_front": on_front.get(cell.id)}
        if (reliable := above.get((cell.id, metric, "icc"))) is not None and np.isfinite(row["icc_adjusted"]):
            row["mostly_motion"] = reliable and row["icc_adjusted"] < row["icc"] / 2
        row["standing"], row["reason"] = decision.standing(cell)
        rows.append(row)
    return rows


def _recommendation(decision: Decision, around: Circumstances, options: Mapping[str, Any]) -> Row:
    row = _side_by_side(decision.left[0], decision.metric) if decision.left else {"metric": decision.metric}
    row |= {"main": False, "n_cells": sum(not cell.apart for cell in decision.cells), "n_tied": len(decision.tied)}
    row |= {"n_subjects": around.n_subjects, "n_scans": around.n_scans, "partial": around.n_missing > 0}
    return row | {"tied_to_motion": decision.tied_to_motion} | in_words(decision, around, options)


def _headline(rows: Sequence[Row], wanted: str | None) -> Row:
    """Falling back on edges alone, and not on the next metric that happens to pass, keeps luck out of the headline."""
    by_metric = {row["metric"]: row for row in rows}
    if wanted:
        return by_metric[wanted]
    first, edges = rows[0], by_metric["edges"]
    cleaner = first["tied_to_motion"] and edges["status"] != "none" and not edges["tied_to_motion"]
    return edges if first["status"] == "none" or cleaner else first


def _shares(rankings: Mapping[tuple[str, str], Sequence[Contender]]) -> list[Row]:
    """Rankings of the same cells share one fit."""
    alike = defaultdict[tuple[str, ...], dict[tuple[str, str], list[float]]](dict)
    places: dict[str, dict[str, str]] = {}
    for key, members in rankings.items():
        cells = [cell for cell in members if is_ranked(cell, *key)]
        values = [cell.scores[key].value for cell in cells]
        if len(cells) > 1 and np.ptp(values) > 1e-10:
            alike[tuple(cell.id for cell in cells)][key] = values
            places |= {cell.id: cell.place for cell in cells}
    rows = {}
    for ids, scores in alike.items():
        levels = {axis: [places[cell][axis] for cell in ids] for axis in places[ids[0]]}
        shares = axis_shares(levels, np.array(list(scores.values())).T)
        for column, ((metric, criterion), values) in enumerate(scores.items()):
            common = {"metric": metric, "criterion": criterion, "sd": np.std(values, ddof=1), "n_cells": len(ids)}
            rows[metric, criterion] = [
                common | {"term": term, "kind": _kind(term), "share": round(float(share[column]), 10)}
                for term, share in shares.items()
            ]
    return [row for key in rankings for row in rows.get(key, ())]


def _kind(term: str) -> str:
    return "rest" if term == "rest" else "interaction" if ":" in term else "main"


def _control(control: Contender, rankings: Mapping[tuple[str, str], Sequence[Contender]]) -> list[Row]:
    """The control carries the id and place of the cell that it was made from."""
    rows = []
    for key, score in control.scores.items():
        cells, sign = rankings.get(key, ()), CRITERIA[key[1]].sign
        real = np.array([cell.scores[key].value for cell in cells if is_ranked(cell, *key)])
        row = _named(control, "edges") | {"criterion": key[1], "score": score.value, "chance": score.chance}
        row["real_score"] = next((cell.scores[key].value for cell in cells if cell.id == control.id), None)
        if len(real) and is_ranked(control, *key):
            row |= {"best_score": sign * np.max(sign * real), "n_ranked": len(real)}
            row["rank"] = 1 + np.count_nonzero(sign * real > sign * score.value)
        rows.append(row)
    return rows
